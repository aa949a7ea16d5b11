// What a root tells others about itself: the server, Kubernetes and people.
// Nothing here touches a file.

#ifndef GFXDEPOT_AGENT_ROUND_HOST_REPORT_H_
#define GFXDEPOT_AGENT_ROUND_HOST_REPORT_H_

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "agent/round/round.h"
#include "proto/host_report.pb.h"
#include "proto/sync.pb.h"

namespace gfxdepot::agent {

// A verdict that was reached before the host changed is left out.
v1::HostReport HostReportOf(
    const v1::AgentState& state, const RootSite& site,
    const SyncOptions& options,
    absl::Span<const v1::ValidationResult> obstacles = {});

// How the server hears that there was no room for `install`, or if that is
// empty, for the root's own records.
v1::ValidationResult NoSpaceResult(const RootSite& site,
                                   const v1::Install& install,
                                   const absl::Status& failure);

// A file for node-feature-discovery's features.d: how many GPUs the host has of
// each processor, and the version of each proven name. `expiry` may be
// infinite.
std::string FeatureFile(const v1::HostReport& report, absl::Time expiry);

// A line for each name, with its reasons indented beneath it, then the notes.
std::vector<std::string> DescribeRound(const v1::SyncReport& report);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_HOST_REPORT_H_
