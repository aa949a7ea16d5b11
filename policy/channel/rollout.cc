#include "policy/channel/rollout.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "base/text.h"

namespace gfxdepot::policy {
namespace {

using Progress = v1::ProcessorRollout;
using Record = v1::RolloutHost;
using Turns = google::protobuf::RepeatedPtrField<Progress::Turn>;

// Whether hosts that do not validate have had their canary. Where no other host
// is to be had, one of them must do.
bool PassedUnproven(const Progress& progress) {
  return progress.passed_canary() ||
         (!progress.canary_expected() && !progress.resumed() &&
          progress.unproven_hosts() > 0);
}

// How many hosts of that kind have kept the artifact since it had its canary.
int64_t Credit(const Progress& progress, bool validates) {
  if (validates) {
    return progress.passed_canary() ? std::max<int64_t>(progress.passed(), 1)
                                    : 0;
  }
  return PassedUnproven(progress)
             ? std::max<int64_t>(progress.passed() + progress.unproven_hosts(),
                                 1)
             : 0;
}

Reach ReachOf(const Progress& progress, bool validates) {
  const int64_t credit = Credit(progress, validates);
  if (progress.closed() || credit >= kPassesToOpen) return Reach::kOpen;
  return credit > 0 ? Reach::kPassed : Reach::kCanary;
}

bool HasFreeTurn(const Progress& progress, bool validates) {
  if (!validates && !progress.passed_canary() && progress.canary_expected()) {
    return false;
  }
  const auto taken = [validates](const Turns& turns) {
    return std::ranges::count(turns, !validates,
                              &Progress::Turn::skips_validation);
  };
  return taken(progress.trying()) + taken(progress.soaking()) <
         std::max<int64_t>(Credit(progress, validates), 1);
}

void List(const Record& record, int sign, absl::Duration length, Turns& turns) {
  if (sign < 0) {
    const auto own =
        std::ranges::find(turns, record.host(), &Progress::Turn::host);
    if (own != turns.end()) turns.erase(own);
    return;
  }
  Progress::Turn& turn = *turns.Add();
  turn.set_host(record.host());
  turn.set_skips_validation(record.skips_validation());
  *turn.mutable_start_time() = record.update_time();
  *turn.mutable_expire_time() =
      ToTimestamp(ToTime(record.update_time()) + length);
}

// `sign` is 1 to add the record, and -1 to take it away.
void Tally(const Record& record, int sign, const Timing& timing,
           Progress& progress) {
  progress.set_silences(progress.silences() + sign * record.silences());
  switch (record.state()) {
    case Record::TRYING:
      return List(record, sign, timing.turn, *progress.mutable_trying());
    case Record::SOAKING:
      progress.set_soaking_hosts(progress.soaking_hosts() + sign);
      if (!record.has_turn()) return;
      return List(record, sign, timing.soak, *progress.mutable_soaking());
    case Record::PASSED:
      return progress.set_passed(progress.passed() + sign);
    case Record::UNPROVEN:
      return progress.set_unproven_hosts(progress.unproven_hosts() + sign);
    case Record::FAILED:
      return progress.set_failed(progress.failed() + sign);
    case Record::SILENT:
      return List(record, sign, timing.turn, *progress.mutable_silent());
    default:
      return;
  }
}

// Empty unless the record, which has just been counted, halts the processor.
std::string WhyItHalts(const Record& record, const Progress& progress) {
  if (progress.closed() || !progress.halt_reason().empty()) return "";
  const int64_t credit = Credit(progress, /*validates=*/true);
  if (record.state() == Record::FAILED &&
      progress.failed() * kPassesPerFailure > credit) {
    return absl::StrCat(record.reason(), " on ", record.host());
  }
  if (record.state() == Record::SILENT &&
      progress.silences() >= std::max(kSilencesToHalt, credit)) {
    return absl::StrCat(Count(progress.silences(), "turn"),
                        " ended in silence, the last on ", record.host());
  }
  return "";
}

}  // namespace

const Progress& ProgressOf(const v1::Rollout& rollout,
                           const std::string& processor) {
  const auto found =
      std::ranges::find(rollout.processors(), processor, &Progress::processor);
  return found == rollout.processors().end() ? Progress::default_instance()
                                             : *found;
}

Progress& MutableProgress(v1::Rollout& rollout, const std::string& processor) {
  for (Progress& progress : *rollout.mutable_processors()) {
    if (progress.processor() == processor) return progress;
  }
  Progress& added = *rollout.add_processors();
  added.set_processor(processor);
  return added;
}

Passage PassageOf(const v1::Rollout& rollout) {
  Passage passage = {rollout.paused()};
  for (const Progress& progress : rollout.processors()) {
    const Passage::Stretch stretch = {ReachOf(progress, /*validates=*/true),
                                      ReachOf(progress, /*validates=*/false),
                                      progress.halt_reason()};
    if (stretch != Passage::Stretch()) {
      passage.stretches[progress.processor()] = stretch;
    }
  }
  return passage;
}

bool IsUnderWay(const v1::Rollout& rollout) {
  return rollout.state() == v1::Rollout::RUNNING ||
         rollout.state() == v1::Rollout::PAUSED;
}

void SetUnderWay(v1::Rollout& rollout) {
  rollout.set_state(rollout.paused() ? v1::Rollout::PAUSED
                                     : v1::Rollout::RUNNING);
  rollout.clear_end_time();
}

void End(v1::Rollout::State end, absl::Time now, v1::Rollout& rollout) {
  if (rollout.state() != end) *rollout.mutable_end_time() = ToTimestamp(now);
  rollout.set_state(end);
}

Admission Admit(const v1::Rollout& rollout, const Gate& gate,
                const std::string& host, bool validates) {
  if (rollout.paused() || rollout.state() == v1::Rollout::ABORTED) {
    return Admission::kMustWait;
  }
  Admission admission = Admission::kAdmitted;
  for (const std::string& processor : gate.processors) {
    const Progress& progress = ProgressOf(rollout, processor);
    if (!progress.halt_reason().empty()) return Admission::kMustWait;
    if (ReachOf(progress, validates) == Reach::kOpen ||
        std::ranges::count(progress.trying(), host, &Progress::Turn::host)) {
      continue;
    }
    if (!HasFreeTurn(progress, validates)) return Admission::kMustWait;
    admission = Admission::kMayTakeTurn;
  }
  return admission;
}

void Recount(const Record& before, const Record& after, const Timing& timing,
             v1::Rollout& rollout) {
  for (const std::string& processor : before.processors()) {
    Tally(before, -1, timing, MutableProgress(rollout, processor));
  }
  for (const std::string& processor : after.processors()) {
    Progress& progress = MutableProgress(rollout, processor);
    Tally(after, 1, timing, progress);
    if (after.state() == Record::PASSED) progress.set_passed_canary(true);
    if (after.state() == Record::PASSED ||
        (after.state() == Record::UNPROVEN && !progress.canary_expected())) {
      progress.clear_resumed();
    }
    const std::string halt = WhyItHalts(after, progress);
    if (!halt.empty()) {
      progress.set_halt_reason(halt);
      progress.set_halt_host(after.host());
      progress.set_halt_evidence(after.evidence());
    }
    if (!halt.empty() || after.state() == Record::TRYING) SetUnderWay(rollout);
  }
}

std::vector<Record> ResumeHalted(absl::Span<const Record> records,
                                 v1::Rollout& rollout) {
  std::vector<Record> forgiven;
  for (const Record& record : records) {
    if (std::ranges::all_of(record.processors(), [&](const std::string& one) {
          return ProgressOf(rollout, one).halt_reason().empty();
        })) {
      continue;
    }
    Recount(record, {}, {}, rollout);
    forgiven.push_back(record);
  }
  for (Progress& progress : *rollout.mutable_processors()) {
    if (progress.halt_reason().empty()) continue;
    progress.clear_halt_reason();
    progress.clear_halt_host();
    progress.clear_halt_evidence();
    progress.clear_passed_canary();
    progress.set_resumed(true);
  }
  return forgiven;
}

}  // namespace gfxdepot::policy
