// What a channel has for someone who may not read the fleet.

#ifndef GFXDEPOT_POLICY_CHANNEL_PUBLIC_VIEW_H_
#define GFXDEPOT_POLICY_CHANNEL_PUBLIC_VIEW_H_

#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "policy/channel/listing.h"

namespace gfxdepot::policy {

// The one reason that such a caller is ever given.
inline constexpr absl::string_view kWithheld = "withheld by the publisher";

// A build is withheld from a processor on which it is blocked, has halted or
// awaits its canary; for the last two, also from those that would run that
// one's code. It is withheld from all while its rollout is paused, or awaits
// its first pass. No canary is awaited where no live host could be one.
// `cohorts` are the channel's.
Stock PublicStock(const Listing& listing, const std::string& channel,
                  absl::Span<const v1::Cohort> cohorts);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_CHANNEL_PUBLIC_VIEW_H_
