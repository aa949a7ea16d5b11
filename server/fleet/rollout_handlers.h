// Handlers by which admins watch and steer rollouts.

#ifndef GFXDEPOT_SERVER_FLEET_ROLLOUT_HANDLERS_H_
#define GFXDEPOT_SERVER_FLEET_ROLLOUT_HANDLERS_H_

#include "proto/channels.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::ListRolloutsResponse> ListRollouts(
    const Call& call, const v1::ListRolloutsRequest& request);

absl::StatusOr<v1::ChangeResponse> SteerRollout(
    const Call& call, const v1::SteerRolloutRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_ROLLOUT_HANDLERS_H_
