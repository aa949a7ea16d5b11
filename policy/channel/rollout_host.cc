// What events do to one host's record in a rollout.

#include <algorithm>

#include "base/message.h"
#include "base/text.h"
#include "policy/channel/rollout.h"
#include "policy/condition.h"
#include "policy/phrases.h"

namespace gfxdepot::policy {
namespace {

using Record = v1::RolloutHost;

// A rollout's record is read for each turn, and a halt's evidence is in it.
constexpr size_t kEvidenceSize = 4000;

// An agent may wait for ten minutes between two check-ins.
constexpr absl::Duration kLately = absl::Minutes(15);

// With the part of a second, so that no turn and no soak is cut short.
absl::Time StartOf(const Record& record) {
  return ToTime(record.update_time()) +
         absl::Nanoseconds(record.update_time().nanos());
}

Record Moved(Record record, Record::State state, absl::Time now) {
  record.set_state(state);
  *record.mutable_update_time() = ToTimestamp(now);
  record.mutable_update_time()->set_nanos(absl::ToTimespec(now).tv_nsec);
  record.clear_has_turn();
  record.clear_reason();
  record.clear_evidence();
  return record;
}

// A report may name any processor, but only the host's own count.
Record Judged(Record record, Record::State state,
              const ProcessorNames& processors, const News& news,
              absl::Time now) {
  record.clear_processors();
  record.clear_silences();
  for (const std::string& own : ProcessorNamesOf(news.traits.profile())) {
    if (processors.contains(own)) record.add_processors(own);
  }
  return Moved(std::move(record), state, now);
}

ProcessorNames FaultyProcessors(const v1::CohortTraits& traits) {
  ProcessorNames faulty;
  for (const v1::CohortTraits::Verdict& verdict : traits.verdicts()) {
    if (verdict.subject() != v1::SUBJECT_OWN_KERNELS) continue;
    faulty.insert(verdict.processor());
  }
  return faulty;
}

// Nothing unless the news holds a failure of the artifact, or a rollback.
std::optional<Record> Failed(const Record& record, const News& news,
                             absl::Time now) {
  const std::string& id = record.artifact_id();
  ProcessorNames processors;
  std::string reason;
  std::string evidence;
  for (const v1::ValidationResult& result : news.results) {
    if (result.artifact_id() != id || !BlamesBuild(result)) continue;
    processors.insert(result.processor());
    reason = result.subject() == v1::SUBJECT_CHECK_COMMAND
                 ? "a failed check command"
                 : InWords(result.outcome());
    evidence = ValidUtf8(result.evidence().substr(0, kEvidenceSize));
  }
  for (const v1::Switch& one : news.switches) {
    if (!one.rollback() || one.replaced_artifact_id() != id) continue;
    processors.insert(record.processors().begin(), record.processors().end());
    if (processors.empty()) {
      processors = ProcessorNamesOf(news.traits.profile());
    }
    if (reason.empty()) reason = "a rollback";
  }
  for (const std::string& faulty : FaultyProcessors(news.traits)) {
    processors.erase(faulty);
  }
  Record failed = Judged(record, Record::FAILED, processors, news, now);
  if (failed.processors().empty()) return std::nullopt;
  failed.set_reason(reason);
  failed.set_evidence(evidence);
  return failed;
}

// The host has the artifact, and no news against it.
Record Kept(const Record& record, const v1::Installation& installed,
            const News& news, const v1::Rollout& rollout,
            const Timing& timing) {
  const bool proven = installed.proven();
  const Record::State end = proven ? Record::PASSED : Record::UNPROVEN;
  const bool has_failed =
      std::ranges::any_of(news.traits.verdicts(), [&](const auto& verdict) {
        return verdict.artifact_id() == record.artifact_id() &&
               BlamesBuild(verdict);
      });
  if (has_failed || (!proven && !news.traits.skips_validation()) ||
      record.state() == end || record.state() == Record::PASSED ||
      (record.state() == Record::SOAKING &&
       record.skips_validation() != proven)) {
    return record;
  }
  const ProcessorNames served = ServedBy(installed, news.traits);
  const bool soaks =
      timing.soak > absl::ZeroDuration() &&
      ReachOn(PassageOf(rollout), served, proven) != Reach::kOpen;
  Record kept =
      Judged(record, soaks ? Record::SOAKING : end, served, news, timing.now);
  kept.set_skips_validation(!proven);
  kept.set_has_turn(soaks && record.state() == Record::TRYING);
  return kept;
}

// Only a host that could have proven the artifact tells against it by silence.
Record Unheard(Record record, absl::Time now) {
  if (record.skips_validation() ||
      (record.state() == Record::SOAKING && !record.has_turn())) {
    return Excused(std::move(record), now);
  }
  record.set_silences(record.silences() + 1);
  return Moved(std::move(record), Record::SILENT, now);
}

}  // namespace

bool StandsBack(const Record& record, const Timing& timing) {
  return (record.state() == Record::SILENT ||
          record.state() == Record::EXCUSED) &&
         timing.now < StartOf(record) + timing.turn;
}

std::set<std::string> ConcernedBy(const News& news) {
  std::set<std::string> ids;
  for (const auto& one : news.traits.installations()) {
    ids.insert(one.artifact_id());
  }
  for (const auto& one : news.results) ids.insert(one.artifact_id());
  for (const auto& one : news.switches) ids.insert(one.replaced_artifact_id());
  return ids;
}

Record WithTurn(Record record, const Gate& gate, bool validates,
                absl::Time now) {
  record.mutable_processors()->Assign(gate.processors.begin(),
                                      gate.processors.end());
  record.set_skips_validation(!validates);
  return Moved(std::move(record), Record::TRYING, now);
}

Record AfterNews(Record record, const News& news, const v1::Rollout& rollout,
                 const Timing& timing) {
  if (auto failed = Failed(record, news, timing.now)) return *std::move(failed);
  const auto& installations = news.traits.installations();
  const auto installed = std::ranges::find(installations, record.artifact_id(),
                                           &v1::Installation::artifact_id);
  const bool has_it = installed != installations.end();
  const bool troubled =
      std::ranges::any_of(news.results, [&](const v1::ValidationResult& one) {
        return one.artifact_id() == record.artifact_id() &&
               one.outcome() != v1::OUTCOME_PASSED;
      });
  if ((record.state() == Record::TRYING && troubled) ||
      (record.state() == Record::SOAKING && (troubled || !has_it))) {
    return Excused(std::move(record), timing.now);
  }
  return has_it ? Kept(record, *installed, news, rollout, timing) : record;
}

Record AfterTime(Record record, absl::Time last_seen, const Timing& timing) {
  const absl::Time start = StartOf(record);
  const absl::Time now = timing.now;
  if (record.state() == Record::TRYING && now >= start + timing.turn) {
    // One that goes on checking in is not hung; it has not wanted the artifact.
    return last_seen >= start + timing.turn / 2
               ? Excused(std::move(record), now)
               : Unheard(std::move(record), now);
  }
  const absl::Time end = start + timing.soak;
  if (record.state() != Record::SOAKING || now < end) return record;
  // A host that was last heard long before the end may have died of it. One
  // that syncs seldom gets as long again to say that it has not.
  const absl::Duration grace = std::max(timing.turn, kLately);
  if (last_seen + grace >= end) {
    const bool proven = !record.skips_validation();
    return Moved(std::move(record), proven ? Record::PASSED : Record::UNPROVEN,
                 now);
  }
  return now < end + timing.soak + grace ? record
                                         : Unheard(std::move(record), now);
}

Record Excused(Record record, absl::Time now) {
  return Moved(std::move(record), Record::EXCUSED, now);
}

}  // namespace gfxdepot::policy
