// What a root tells others about itself: the server, Kubernetes and people.
// Pure functions.

#ifndef GFXDEPOT_AGENT_ROUND_HOST_REPORT_H_
#define GFXDEPOT_AGENT_ROUND_HOST_REPORT_H_

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "agent/round/round.h"
#include "proto/host_report.pb.h"
#include "proto/sync.pb.h"

namespace gfxdepot::agent {

// A verdict that was reached before the host changed is left out.
v1::HostReport HostReportOf(const v1::AgentState& state, const RootSite& site,
                            const SyncOptions& options);

// A file for node-feature-discovery's features.d: how many GPUs the host has of
// each processor, and the version of each proven name. `expiry` may be
// infinite.
std::string FeatureFile(const v1::HostReport& report, absl::Time expiry);

// A line for each name, with its reasons indented beneath it, then the notes.
std::vector<std::string> DescribeRound(const v1::SyncReport& report);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_HOST_REPORT_H_
