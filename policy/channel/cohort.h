// From one host's report to what it shares with others.

#ifndef GFXDEPOT_POLICY_CHANNEL_COHORT_H_
#define GFXDEPOT_POLICY_CHANNEL_COHORT_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "proto/fleet.pb.h"

namespace gfxdepot::policy {

// Hosts that differ only in names, labels, addresses, times and the order of
// their lists get equal traits. No pins are set.
v1::CohortTraits TraitsOf(const v1::HostReport& report);

struct RootTraits {
  v1::CohortTraits traits;
  bool live = false;
};

// Sets the ranks and the later roots of one host's roots, which come with its
// first one first. So that host is in each count once.
void RankRoots(absl::Span<RootTraits> roots);

// Each label as "key=value", sorted.
std::vector<std::string> LabelsOf(const v1::HostReport& report);

// Sets the traits' pinned versions. A host's own pin wins over a label's, and
// among labels the lowest version does.
void ApplyPins(absl::Span<const v1::Pin> pins, const std::string& host,
               absl::Span<const std::string> labels, v1::CohortTraits& traits);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_CHANNEL_COHORT_H_
