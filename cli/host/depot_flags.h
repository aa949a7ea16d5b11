// The flags that choose between a server and an archive.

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
  // Adds --from, --sha256, --rocm, --channel and the server's flags.
  explicit DepotFlags(Flags& flags);

  // kInvalidArgument for --sha256 without --from. Open and an uplink check it.
  absl::Status Check() const;

  // With --from this downloads the archive if need be, and reads all of it. Its
  // one artifact is the offer.
  // A server is not called yet, so that an agent can start offline.
  // It is quicker if an archive's pieces need not be kept.
  absl::StatusOr<std::unique_ptr<client::Depot>> Open(
      bool keep_pieces = true) const;

  // The same for a program, which may have the libraries that an archive of
  // kpack archives lacks.
  absl::StatusOr<std::unique_ptr<client::Depot>> OpenForProgram() const;

  // For a root's host: what is not given is as the root remembers it.
  agent::UplinkOptions Uplink() const;

  // Whether a flag, a variable or the config file names a server, or this user
  // has run one here. Otherwise Open would only try the default port.
  bool has_server() const { return server_.Configured(); }

  bool from_archive() const { return !from_.empty(); }
  // Fit to be shown or stored: a URL lacks its credentials and its query.
  std::string from() const;
  // Empty for a URL.
  Path local_archive() const;
  std::string channel() const {
    return channel_.empty() ? agent::kDefaultChannel : channel_;
  }
  // Empty if there is none.
  const std::string& given_channel() const { return channel_; }

 private:
  using SummaryCheck = absl::Status (*)(const v1::ArtifactSummary&);
  absl::StatusOr<std::unique_ptr<client::Depot>> OpenIf(SummaryCheck check,
                                                        bool keep_pieces) const;

  ServerFlags server_;
  std::string from_;
  std::string sha256_;
  std::string rocm_version_;
  std::string channel_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_DEPOT_FLAGS_H_
