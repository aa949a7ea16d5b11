// The flags that say which server to call, and how.

#ifndef GFXDEPOT_CLI_SERVER_FLAGS_H_
#define GFXDEPOT_CLI_SERVER_FLAGS_H_

#include "absl/status/statusor.h"
#include "base/path.h"
#include "cli/command.h"
#include "client/server_settings.h"

namespace gfxdepot::cli {

// Where `serve` keeps its data unless it is told otherwise.
Path DefaultDataFolder();

// Streams fail several at once, and again and again, so each cause is told only
// once in a while. Thread-safe.
void NoteRetry(absl::string_view cause);

// Adds --ca-file, --stall-timeout and --retry-time, which a URL goes by too.
void AddNetworkFlags(Flags& flags, client::ServerSettings& settings);

class ServerFlags {
 public:
  explicit ServerFlags(Flags& flags);

  bool Configured() const { return settings_.NameAServer(DefaultDataFolder()); }

  // Reads the files, and calls nothing.
  absl::StatusOr<client::ConnectionOptions> Options() const {
    return Load(settings_);
  }
  static absl::StatusOr<client::ConnectionOptions> Load(
      const client::ServerSettings& settings);

  const client::ServerSettings& settings() const { return settings_; }

 private:
  client::ServerSettings settings_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_SERVER_FLAGS_H_
