// What is new in a host's report. Pure functions.

#ifndef GFXDEPOT_POLICY_CHANNEL_HISTORY_H_
#define GFXDEPOT_POLICY_CHANNEL_HISTORY_H_

#include <vector>

#include "absl/time/time.h"
#include "proto/host_report.pb.h"

namespace gfxdepot::policy {

// The switches that lead from one report's installations to the other's, oldest
// first. They come from the host's own list, where that has them and dates them
// after `earliest`; the rest are dated `now`.
std::vector<v1::Switch> SwitchesBetween(const v1::HostReport& before,
                                        const v1::HostReport& after,
                                        absl::Time earliest, absl::Time now);

// The validations that `after` has and `before` had not.
std::vector<v1::ValidationResult> ResultsBetween(const v1::HostReport& before,
                                                 const v1::HostReport& after);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_CHANNEL_HISTORY_H_
