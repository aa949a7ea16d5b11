// Handlers of what admins ask about hosts.

#ifndef GFXDEPOT_SERVER_FLEET_HOST_HANDLERS_H_
#define GFXDEPOT_SERVER_FLEET_HOST_HANDLERS_H_

#include "proto/hosts.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::ListHostsResponse> ListHosts(
    const Call& call, const v1::ListHostsRequest& request);

absl::StatusOr<v1::GetHostResponse> GetHost(const Call& call,
                                            const v1::GetHostRequest& request);

absl::StatusOr<v1::ForgetHostResponse> ForgetHost(
    const Call& call, const v1::ForgetHostRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_HOST_HANDLERS_H_
