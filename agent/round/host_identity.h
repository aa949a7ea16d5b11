// Which host a root belongs to. A name proves nothing, so each user keeps a
// copy of the credential of the first root that they have enrolled under it.
// That vouches for their further roots.

#ifndef GFXDEPOT_AGENT_ROUND_HOST_IDENTITY_H_
#define GFXDEPOT_AGENT_ROUND_HOST_IDENTITY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/root/root.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

// `place` is the root's folder. `devices` count on a machine that has no
// network card of its own.
v1::Machine MachineOf(
    const std::string& place, const Path& sysfs_root,
    const google::protobuf::RepeatedPtrField<v1::Device>& devices);

// kPermissionDenied if the root is enrolled as another host than this one,
// which `name` names unless it is empty. It calls no server.
absl::Status CheckIsThisHosts(const Root& root, const std::string& name,
                              const Path& sysfs_root);

// Where this user keeps what belongs to the host of that name, or of the
// machine's. A home folder may be that of a whole cluster.
absl::StatusOr<Path> FolderOfHost(const std::string& name);

// The files that may vouch for a root of that host at that server.
std::vector<Path> VouchersFor(const std::string& name,
                              const v1::KnownServer& server);

// Keeps the credential of a host's first root as one, if it can.
void KeepVoucher(const Path& credential_file, const std::string& name,
                 const v1::KnownServer& server, bool replace);

bool ShareAnAddress(const v1::KnownServer& a, const v1::KnownServer& b);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_HOST_IDENTITY_H_
