// The flags that say which server to call, and how.

#ifndef GFXDEPOT_CLI_SERVER_FLAGS_H_
#define GFXDEPOT_CLI_SERVER_FLAGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/command.h"
#include "client/connection.h"
#include "os/file.h"

namespace gfxdepot::cli {

// Where `serve` keeps its data unless it is told otherwise.
Path DefaultDataFolder();

// What `serve` leaves in its data folder, so that commands on the same machine
// need no flag: a token, one line of HOST:PORT, and with TLS the PEM to trust.
inline constexpr char kAdminTokenFile[] = "admin.token";
inline constexpr char kServerAddressFile[] = "server.address";
inline constexpr char kServerCaFile[] = "server.ca";

class ServerFlags {
 public:
  void Declare(Flags& flags);

  // Whether a server was named, or has run in `data_folder`.
  bool Configured(const Path& data_folder = DefaultDataFolder()) const;

  // Reads the files, and calls nothing. The token in `data_folder` goes only to
  // the address in that folder.
  absl::StatusOr<client::ConnectionOptions> Options(
      const Path& data_folder = DefaultDataFolder()) const;

 private:
  absl::StatusOr<client::LinkOptions> LinkOptions(const Path& ca_file) const;

  std::vector<std::string> servers_;
  std::string token_file_;
  std::string ca_file_;
  std::string certificate_file_;
  std::string key_file_;
  bool plaintext_ = false;
  absl::Duration stall_timeout_ = client::LinkOptions().stall_timeout;
  absl::Duration retry_time_ = client::ConnectionOptions().retry_time;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_SERVER_FLAGS_H_
