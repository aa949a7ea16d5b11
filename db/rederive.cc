#include "db/rederive.h"

#include <algorithm>

#include "db/hosts.h"
#include "db/listing_rows.h"
#include "db/record.h"
#include "db/rollout_hosts.h"
#include "db/switches.h"
#include "policy/channel/cohort.h"
#include "policy/channel/history.h"
#include "policy/channel/rollout.h"

namespace gfxdepot::db {
namespace {

using Progress = v1::ProcessorRollout;

constexpr int64_t kHostsAtOnce = 1000;
// Only for the time that a turn is shown to have left.
constexpr absl::Duration kUsualTurn = absl::Minutes(30);

struct Recounted {
  v1::Rollout old;
  v1::Rollout rollout;
};

Recounted Emptied(const v1::Rollout& old) {
  v1::Rollout rollout = old;
  rollout.set_paused(old.state() == v1::Rollout::PAUSED);
  rollout.clear_processors();
  return {old, rollout};
}

// Counting anew neither makes nor ends a halt.
v1::Rollout Finished(Recounted one) {
  for (Progress& progress : *one.rollout.mutable_processors()) {
    if (!policy::ProgressOf(one.old, progress.processor())
             .halt_reason()
             .empty()) {
      continue;
    }
    progress.clear_halt_reason();
    progress.clear_halt_host();
    progress.clear_halt_evidence();
  }
  for (const Progress& old : one.old.processors()) {
    Progress& progress = policy::MutableProgress(one.rollout, old.processor());
    progress.set_halt_reason(old.halt_reason());
    progress.set_passed_canary(old.passed() > 0);
  }
  one.rollout.set_state(one.old.state());
  return one.rollout;
}

absl::Status AddRecord(Sql& sql, const v1::Host& host,
                       const v1::CohortTraits& traits, Recounted& one) {
  const policy::Timing timing = {ToTime(host.last_seen_time()), kUsualTurn, {}};
  v1::RolloutHost record = NoRecord(one.old, host.name());
  policy::Gate turn;
  for (const Progress& old : one.old.processors()) {
    if (std::ranges::count(old.trying(), host.name(), &Progress::Turn::host)) {
      turn.processors.insert(old.processor());
    }
  }
  if (!turn.processors.empty()) {
    record =
        policy::WithTurn(record, turn, !traits.skips_validation(), timing.now);
  }
  policy::News news = {traits};
  for (const v1::ValidationResult& result : host.report().results()) {
    // With none counted, a resume has forgiven it.
    if (policy::ProgressOf(one.old, result.processor()).failed() > 0) {
      news.results.push_back(result);
    }
  }
  record = policy::AfterNews(record, news, one.rollout, timing);
  if (record.state() == v1::RolloutHost::STATE_UNSPECIFIED) return {};
  policy::Recount({}, record, timing, one.rollout);
  return SaveRolloutHost(sql, record);
}

// A build has been there at least since it was validated.
std::vector<v1::Switch> FirstSwitches(const v1::Host& host) {
  const absl::Time seen = ToTime(host.last_seen_time());
  auto switches = policy::SwitchesBetween({}, host.report(), seen, seen);
  for (v1::Switch& one : switches) {
    for (const v1::ValidationResult& result : host.report().results()) {
      if (!one.rollback() && result.artifact_id() == one.artifact_id() &&
          result.has_create_time() &&
          ToTime(result.create_time()) < ToTime(one.create_time())) {
        *one.mutable_create_time() = result.create_time();
      }
    }
  }
  return switches;
}

absl::Status Rederive(Sql& sql, const std::string& name,
                      absl::Span<const v1::Pin> pins,
                      std::vector<Recounted>& rollouts) {
  ASSIGN_OR_RETURN(const v1::Host host, LoadHost(sql, name));
  v1::CohortTraits traits = policy::TraitsOf(host.report());
  policy::ApplyPins(pins, name, policy::LabelsOf(host.report()), traits);
  if (CohortIdOf(traits) != host.cohort_id()) {
    RETURN_IF_ERROR(
        MoveHost(sql, {name, host.cohort_id(), "", host.live()}, traits));
  }
  RETURN_IF_ERROR(AddSwitches(sql, name, FirstSwitches(host)));
  for (Recounted& one : rollouts) {
    if (one.old.channel() != traits.channel()) continue;
    RETURN_IF_ERROR(AddRecord(sql, host, traits, one));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RederiveFromReports(Sql& sql) {
  ASSIGN_OR_RETURN(const auto pins, LoadPins(sql));
  ASSIGN_OR_RETURN(const auto stored, LoadRollouts(sql));
  std::vector<Recounted> rollouts(stored.size());
  std::ranges::transform(stored, rollouts.begin(), Emptied);
  for (std::string last;;) {
    ASSIGN_OR_RETURN(const auto names,
                     FindHostNames(sql, {}, last, kHostsAtOnce));
    if (names.empty()) break;
    for (const std::string& name : names) {
      RETURN_IF_ERROR(Rederive(sql, name, pins, rollouts));
    }
    last = names.back();
  }
  for (Recounted& one : rollouts) {
    RETURN_IF_ERROR(SaveRollout(sql, Finished(std::move(one))));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::db
