// Rollouts, processor by processor.
//
// A host that would replace a working artifact waits for a turn. Each
// processor has one turn at first, the canary, and then as many at a time as
// hosts have passed. Only a pass widens it; a turn that runs out goes to
// another host.

#ifndef GFXDEPOT_POLICY_CHANNEL_ROLLOUT_H_
#define GFXDEPOT_POLICY_CHANNEL_ROLLOUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "policy/channel/listing.h"

namespace gfxdepot::policy {

// After so many passes on a processor, its hosts need no turn.
inline constexpr int64_t kPassesToOpen = 100;
// A processor halts when it has fewer passes than this for each failure. So a
// failed canary halts it, and one faulty card in a large fleet does not.
inline constexpr int64_t kPassesPerFailure = 10;

// An artifact that a cohort's hosts want, and must each have a turn for.
struct Gate {
  std::string artifact_id;
  // The cohort's processors that it covers.
  std::vector<std::string> processors;
};

struct Gating {
  std::vector<Gate> gates;
  // Artifacts that its hosts take no turn for, and must not fall back on.
  std::vector<std::string> closed;
};

// Does not depend on who holds a turn, so it can be kept while turns change.
Gating GatingOf(const Listing& listing, const v1::CohortTraits& traits);

// What is sent to a host of the cohort that must wait for those artifacts.
v1::Offer HostOffer(const Listing& listing, const v1::CohortTraits& traits,
                    absl::Span<const std::string> awaited);

enum class Admission { kAdmitted, kMayTakeTurn, kMustWait };

Admission Admit(const v1::Rollout& rollout, const Gate& gate,
                const std::string& host);

// For a host that Admit says may.
void TakeTurn(const Gate& gate, const std::string& host, absl::Time until,
              v1::Rollout& rollout);

// Counts the passes and failures that `after` has and `before` had not.
// Returns whether there were any.
bool CountVerdicts(const std::string& host, const v1::CohortTraits& before,
                   const v1::CohortTraits& after, v1::Rollout& rollout);

// Ends the turns that have run out; their hosts stand back for `rest`. Returns
// whether anything changed.
bool ExpireTurns(absl::Time now, absl::Duration rest, v1::Rollout& rollout);

// Ends a pause, or else gives each halted processor a fresh start.
void Resume(v1::Rollout& rollout);

// CANARY, WIDENING, OPEN or HALTED.
v1::ProcessorRollout::Stage StageOf(const v1::ProcessorRollout& progress);

// Whether any cohort has another artifact of that name installed.
bool ReplacesAnything(const v1::ArtifactSummary& artifact,
                      absl::Span<const v1::Cohort> cohorts);

// The channel's rollouts with their output-only fields filled in.
std::vector<v1::Rollout> DescribeRollouts(const Listing& listing,
                                          const std::string& channel,
                                          absl::Span<const v1::Cohort> cohorts);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_CHANNEL_ROLLOUT_H_
