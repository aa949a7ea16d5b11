// Rollouts, host by host.
//
// A host that would replace a working artifact waits for a turn. Each processor
// has one turn at first, the canary, and then as many at a time as hosts have
// passed. Each host has one record in a rollout. Events change that record, and
// Recount alone changes the rollout's counts, so no host counts twice.

#ifndef GFXDEPOT_POLICY_CHANNEL_ROLLOUT_H_
#define GFXDEPOT_POLICY_CHANNEL_ROLLOUT_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "policy/forecast.h"
#include "proto/catalog.pb.h"
#include "proto/fleet.pb.h"

namespace gfxdepot::policy {

// After so many passes on a processor, its hosts need no turn.
inline constexpr int64_t kPassesToOpen = 100;
// A processor halts when it has fewer passes than this for each failure. So one
// failure in a large fleet does not halt it.
inline constexpr int64_t kPassesPerFailure = 10;
// It also halts at so many silences, unless it has more passes.
inline constexpr int64_t kSilencesToHalt = 3;

struct Timing {
  absl::Time now;
  absl::Duration turn;
  absl::Duration soak;
};

const v1::ProcessorRollout& ProgressOf(const v1::Rollout& rollout,
                                       const std::string& processor);
v1::ProcessorRollout& MutableProgress(v1::Rollout& rollout,
                                      const std::string& processor);

Passage PassageOf(const v1::Rollout& rollout);

// Whether it is running or paused.
bool IsUnderWay(const v1::Rollout& rollout);
void SetUnderWay(v1::Rollout& rollout);
void End(v1::Rollout::State end, absl::Time now, v1::Rollout& rollout);

enum class Admission { kAdmitted, kMayTakeTurn, kMustWait };

// Hosts that do not validate have turns of their own, so they hold nobody up.
Admission Admit(const v1::Rollout& rollout, const Gate& gate,
                const std::string& host, bool validates);

// Whether the host leaves the next turns to others, after one that it lost or
// gave back.
bool StandsBack(const v1::RolloutHost& record, const Timing& timing);

// A host's report, with what is new in it.
struct News {
  const v1::CohortTraits& traits;
  std::vector<v1::ValidationResult> results = {};
  std::vector<v1::Switch> switches = {};
};

// The artifacts in whose rollouts the news may count.
std::set<std::string> ConcernedBy(const News& news);

// What becomes of a record. One that has no state stands for none.
v1::RolloutHost WithTurn(v1::RolloutHost record, const Gate& gate,
                         bool validates, absl::Time now);
v1::RolloutHost AfterNews(v1::RolloutHost record, const News& news,
                          const v1::Rollout& rollout, const Timing& timing);
v1::RolloutHost AfterTime(v1::RolloutHost record, absl::Time last_seen,
                          const Timing& timing);
v1::RolloutHost Excused(v1::RolloutHost record, absl::Time now);

// Puts one record in the other's place in the counts, and halts the processors
// on which that is too much.
void Recount(const v1::RolloutHost& before, const v1::RolloutHost& after,
             const Timing& timing, v1::Rollout& rollout);

// Gives each halted processor a new canary. `records` are all that have failed
// or have silences. Returns those of them that no longer count.
std::vector<v1::RolloutHost> ResumeHalted(
    absl::Span<const v1::RolloutHost> records, v1::Rollout& rollout);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_CHANNEL_ROLLOUT_H_
