// The server that a root follows: the one that is given, or else the one that
// it remembers. A server is remembered once it has answered a check-in.
//
// A root keeps a credential for each catalog. An address that is new to it is
// first asked, with the configured token, whose catalog it serves; so another
// server neither sees nor replaces the credential. An address that cannot be
// asked is taken for the same server, moved.

#ifndef GFXDEPOT_AGENT_ROUND_UPLINK_H_
#define GFXDEPOT_AGENT_ROUND_UPLINK_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agent/root/root.h"
#include "client/depot.h"
#include "client/server_settings.h"

namespace gfxdepot::agent {

struct UplinkOptions {
  // With a server, these are all. Without, each one replaces a remembered one.
  client::ServerSettings given = {};
  // The default server takes the remembered one's place.
  bool forget = false;
  // See client::HostIdentity.
  std::string host_name = {};
  // The root only keeps a credential for this prefix.
  std::optional<std::string> prefix = {};
  Path sysfs_root = "/sys";
  // Reads the files that the settings name. It is called again after each
  // check-in that fails, as they may have appeared or been renewed since.
  std::function<absl::StatusOr<client::ConnectionOptions>(
      const client::ServerSettings&)>
      load;
  // Told when the root takes up another server, or is not the host that it was.
  std::function<void(absl::string_view)> on_note = [](absl::string_view) {};
};

// The depot acts as the root's host. Nothing is called yet. To check in, the
// caller holds the root's claim.
absl::StatusOr<std::unique_ptr<client::Depot>> OpenUplink(
    const Root& root, UplinkOptions options);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_UPLINK_H_
