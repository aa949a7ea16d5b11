#ifndef GFXDEPOT_POLICY_CHANNEL_RETENTION_H_
#define GFXDEPOT_POLICY_CHANNEL_RETENTION_H_

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "policy/channel/listing.h"

namespace gfxdepot::policy {

struct Retirement {
  std::string channel;
  std::string artifact_id;
  // No channel is left for it and no live host has it.
  bool deleted = false;
};

// What the channels' retention rules let go. Whatever their rules, channels
// keep what is pinned, and what a live host has or would choose.
std::vector<Retirement> PlanRetention(const Listing& listing,
                                      absl::Span<const v1::Cohort> cohorts,
                                      absl::Time now);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_CHANNEL_RETENTION_H_
