// The flags that `sync` and `agent` share.

#ifndef GFXDEPOT_CLI_HOST_SYNC_FLAGS_H_
#define GFXDEPOT_CLI_HOST_SYNC_FLAGS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/round/round.h"
#include "cli/command.h"
#include "cli/host/depot_flags.h"
#include "cli/host/gpu_flags.h"
#include "cli/host/root_flags.h"

namespace gfxdepot::cli {

// Whose word a machine takes. `fetch` has them too.
class TrustFlags {
 public:
  TrustFlags(Flags& flags, const std::string& key_help);
  absl::StatusOr<v1::Trust> Read() const;

 private:
  std::vector<std::string> key_files_;
  std::vector<std::string> substitutes_;
};

class SyncFlags {
 public:
  explicit SyncFlags(Flags& flags);

  // Without what a root remembers, which agent::Setup fills in.
  absl::StatusOr<agent::SyncOptions> Options() const;
  absl::StatusOr<agent::SettingsChange> Change() const;

  // The one of --from, and the root's server.
  absl::StatusOr<std::unique_ptr<client::Depot>> OpenArchive() const {
    return root_.in_program() ? depot_.OpenForProgram() : depot_.Open();
  }
  agent::UplinkOptions Uplink() const;

  // Refuses a root that is another host's, unless it is to forget that.
  absl::Status CheckHost(const agent::Root& root) const;

  const RootFlags& root() const { return root_; }
  bool from_archive() const { return depot_.from_archive(); }
  const std::string& feature_file() const { return feature_file_; }

 private:
  bool Forgets(absl::string_view setting) const;

  RootFlags root_;
  TrustFlags trust_;
  DepotFlags depot_;
  GpuFlags gpu_;
  std::vector<std::string> names_;
  std::vector<std::string> more_names_;
  std::vector<std::string> labels_;
  std::vector<std::string> forget_;
  std::string check_command_;
  absl::Duration check_command_timeout_;
  std::string host_name_;
  std::string feature_file_;
  std::string cdi_file_;
  // Negative unless it is given.
  absl::Duration keep_old_ = absl::Seconds(-1);
  int64_t min_free_megabytes_ = 256;
  bool no_validate_ = false;
  bool retry_ = false;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_SYNC_FLAGS_H_
