// Handlers of the questions about a whole fleet.

#ifndef GFXDEPOT_SERVER_FLEET_COVERAGE_HANDLERS_H_
#define GFXDEPOT_SERVER_FLEET_COVERAGE_HANDLERS_H_

#include "proto/coverage.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::CoverageReport> GetCoverage(
    const Call& call, const v1::GetCoverageRequest& request);
absl::StatusOr<v1::TargetList> GetBuildTargets(
    const Call& call, const v1::GetBuildTargetsRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_COVERAGE_HANDLERS_H_
