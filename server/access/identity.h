// Which host a machine is.
//
// A credential notes the machine that last used it. A root that moves says
// where it comes from, and the note follows. A copy of the root can no longer
// say that, and must enrol as a host of its own. A further root has a
// credential of its own, for which that of the host's first root vouches.

#ifndef GFXDEPOT_SERVER_ACCESS_IDENTITY_H_
#define GFXDEPOT_SERVER_ACCESS_IDENTITY_H_

#include "db/sql/sql.h"
#include "proto/hosts.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::EnrollResponse> Enroll(const Call& call,
                                          const v1::EnrollRequest& request);

absl::StatusOr<v1::EnrollResponse> EnrollRoot(
    const Call& call, const v1::EnrollRootRequest& request);

inline bool IsFurtherRoot(const v1::Token& credential) {
  return credential.name() != credential.host();
}

// kInvalidArgument if it is over the limits.
absl::Status CheckMachine(const v1::Machine& machine);

// kUnauthenticated if the host has been forgotten, and with the reason
// OTHER_HOST if the claim is not that host's. It needs a write transaction.
// Returns how many roots the host has.
absl::StatusOr<size_t> AdmitClaim(db::Sql& sql, const v1::Token& caller,
                                  const v1::Claim& claim, absl::Time now);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_ACCESS_IDENTITY_H_
