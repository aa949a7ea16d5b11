// Handlers by which admins watch and steer a fleet.

#ifndef GFXDEPOT_SERVER_FLEET_FLEET_HANDLERS_H_
#define GFXDEPOT_SERVER_FLEET_FLEET_HANDLERS_H_

#include <map>
#include <string>
#include <vector>

#include "proto/channels.pb.h"
#include "proto/coverage.pb.h"
#include "proto/hosts.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// host_handlers.cc
absl::StatusOr<v1::ListHostsResponse> ListHosts(
    const Call& call, const v1::ListHostsRequest& request);

absl::StatusOr<v1::GetHostResponse> GetHost(const Call& call,
                                            const v1::GetHostRequest& request);

absl::StatusOr<v1::ForgetHostResponse> ForgetHost(
    const Call& call, const v1::ForgetHostRequest& request);

// coverage_handlers.cc
// The channel's live hosts, with an entry for each state.
absl::StatusOr<std::map<v1::Host::State, int64_t>> HostsByState(
    const Call& call, const std::string& channel);

absl::StatusOr<v1::CoverageReport> GetCoverage(
    const Call& call, const v1::GetCoverageRequest& request);
absl::StatusOr<v1::TargetList> GetBuildTargets(
    const Call& call, const v1::GetBuildTargetsRequest& request);

// pin_handlers.cc
// A pin is part of a cohort's traits, so this moves the hosts that it concerns.
absl::StatusOr<v1::ChangeResponse> SetPin(const Call& call,
                                          const v1::SetPinRequest& request);
absl::StatusOr<v1::ListPinsResponse> ListPins(
    const Call& call, const v1::ListPinsRequest& request);

// rollout_handlers.cc
// Of one channel, or of all if it is empty. Newest first.
absl::StatusOr<std::vector<v1::Rollout>> AllRollouts(
    const Call& call, const std::string& channel);

absl::StatusOr<v1::ListRolloutsResponse> ListRollouts(
    const Call& call, const v1::ListRolloutsRequest& request);

absl::StatusOr<v1::ChangeResponse> SteerRollout(
    const Call& call, const v1::SteerRolloutRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_FLEET_HANDLERS_H_
