// How far a channel's rollouts have come among its live hosts, and when they
// end. Pure functions.

#ifndef GFXDEPOT_POLICY_CHANNEL_PROGRESS_H_
#define GFXDEPOT_POLICY_CHANNEL_PROGRESS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "gpu/tables.h"
#include "policy/channel/listing.h"

namespace gfxdepot::policy {

// Whether the artifact is meant for a cohort that has another of its name.
bool ReplacesAnything(const ListedArtifact& artifact,
                      absl::Span<const v1::Cohort> cohorts,
                      const gpu::Tables& tables);

// Closes the processors that are done, ends the rollouts that have nothing left
// to do, and takes up again those that hosts have come to wait for. Returns
// whether anything changed.
bool SettleRollouts(const std::string& channel,
                    absl::Span<const v1::Cohort> cohorts, absl::Time now,
                    Listing& listing);

// The channel's rollouts, settled, with their output-only fields.
std::vector<v1::Rollout> DescribeRollouts(const Listing& listing,
                                          const std::string& channel,
                                          absl::Span<const v1::Cohort> cohorts,
                                          absl::Time now);

// The cohorts behind the two counts that no record holds, by processor.
struct RolloutCohorts {
  std::map<std::string, std::vector<const v1::Cohort*>> waiting;
  std::map<std::string, std::vector<const v1::Cohort*>> updated;
};

RolloutCohorts CohortsOf(const Listing& listing, const v1::Rollout& rollout,
                         absl::Span<const v1::Cohort> cohorts);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_CHANNEL_PROGRESS_H_
