// The flags that choose between a server and a local archive.

#ifndef GFXDEPOT_CLI_HOST_DEPOT_FLAGS_H_
#define GFXDEPOT_CLI_HOST_DEPOT_FLAGS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "agent/root/settings.h"
#include "agent/round/uplink.h"
#include "cli/command.h"
#include "cli/server_flags.h"
#include "client/depot.h"

namespace gfxdepot::cli {

class DepotFlags {
 public:
  // Adds --from, --rocm, --channel and the server's flags.
  explicit DepotFlags(Flags& flags);

  // With --from this reads the whole archive, whose one artifact is the offer.
  // A server is not called yet, so that an agent can start offline.
  // It is quicker if an archive's pieces need not be kept.
  absl::StatusOr<std::unique_ptr<client::Depot>> Open(
      bool keep_pieces = true) const;

  // For a root's host: what is not given is as the root remembers it.
  agent::UplinkOptions Uplink() const;

  // Whether a flag, a variable or the config file names a server, or this user
  // has run one here. Otherwise Open would only try the default port.
  bool has_server() const { return server_.Configured(); }

  bool from_archive() const { return !from_.empty(); }
  const std::string& from() const { return from_; }
  std::string channel() const {
    return channel_.empty() ? agent::kDefaultChannel : channel_;
  }
  // Empty if there is none.
  const std::string& given_channel() const { return channel_; }

 private:
  ServerFlags server_;
  std::string from_;
  std::string rocm_version_;
  std::string channel_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_DEPOT_FLAGS_H_
