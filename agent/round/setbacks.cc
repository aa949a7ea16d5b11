#include "agent/round/setbacks.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "agent/host/platform.h"
#include "agent/host/validate.h"
#include "agent/root/state.h"
#include "base/status.h"
#include "base/text.h"
#include "policy/phrases.h"

namespace gfxdepot::agent {
namespace {

using Change = v1::NameChange;

// One round does not go through a whole channel.
constexpr int kMostFailedBuildsInARound = 5;

// Whether the failure is the artifact's, so that another may do better.
bool BlamesArtifact(const absl::Status& failure) {
  return absl::IsDataLoss(failure) || absl::IsOutOfRange(failure) ||
         absl::IsFailedPrecondition(failure) || absl::IsNotFound(failure) ||
         ReasonOf(failure) == "UNTRUSTED_ARTIFACT";
}

void AddOnce(std::vector<std::string>& lines, const std::string& line) {
  if (!absl::c_linear_search(lines, line)) lines.push_back(line);
}

bool Stayed(const Change& change) {
  return change.action() == Change::ACTION_KEPT ||
         change.action() == Change::ACTION_HELD;
}

std::string WhyKeptOut(const v1::ValidationResult& failure) {
  const std::string where =
      absl::StrCat(" on this host's ", failure.processor(), " (",
                   policy::InWords(failure.outcome()), ")");
  if (failure.subject() == v1::SUBJECT_OWN_KERNELS) {
    return absl::StrCat(
        "gfxdepot's own kernels fail", where,
        ", which is no build's fault. Each round tries them again.");
  }
  return absl::StrCat(failure.version(), ": it has failed",
                      failure.subject() == v1::SUBJECT_CHECK_COMMAND
                          ? " the check command"
                          : where,
                      ". `sync --retry` tries it again.");
}

// For a name that had no setback: what the plan passed over, and why.
void Explain(const v1::AgentState& state, const Plan& plan,
             const policy::Shortlist& offered, const SyncOptions& options,
             Change& change, v1::SyncReport& report) {
  const std::string& name = change.name();
  const bool stayed = Stayed(change);
  const bool lacking = plan.unserved.contains(name);
  for (const v1::ValidationResult& failure : state.failures()) {
    const auto* build = policy::FindContender(offered, failure.artifact_id());
    if (!build || build->artifact->name() != name ||
        (!options.validate && failure.subject() != v1::SUBJECT_CHECK_COMMAND)) {
      continue;
    }
    change.add_reasons(WhyKeptOut(failure));
    if (!lacking || !stayed) continue;
    change.set_action(Change::ACTION_NOT_VALIDATED);
    *report.add_results() = failure;
  }
  // What came from elsewhere is not missed.
  if (!lacking || change.action() == Change::ACTION_NOT_VALIDATED ||
      (options.names.empty() && !policy::NamesOf(offered).contains(name))) {
    return;
  }
  if (stayed) change.set_action(Change::ACTION_NOTHING_FITS);
  for (const std::string& why : policy::WhyNothing(plan.unserved.at(name))) {
    change.add_reasons(why);
  }
}

}  // namespace

void Setbacks::CouldNotStage(const v1::AgentState& state, const Plan& plan,
                             const v1::Install& install,
                             const absl::Status& failure) {
  const std::string& name = install.choice().name();
  const std::string& version = install.artifact().version();
  const std::string& id = install.artifact().id();
  Setback& setback = by_name_[name];
  setback.action = Change::ACTION_FAILED;
  setback.failure.Update(Annotate(failure, absl::StrCat(name, " ", version)));
  AddOnce(setback.reasons,
          ValidUtf8(absl::StrCat(version, ": ", failure.message())));
  if (InService(state, install)) {
    worth_retrying_ = true;
  } else if (BlamesArtifact(failure) &&
             id != SlotOf(state, name).current().artifact().id()) {
    excluded_[id] = ValidUtf8(failure.message());
    unfinished_.insert(install.tree().folder());
  } else {
    StepBack(state, plan, install);
  }
}

void Setbacks::DidNotPass(const v1::AgentState& state, const Plan& plan,
                          const v1::Install& install, bool remembered) {
  Setback& setback = by_name_[install.choice().name()];
  if (setback.failure.ok()) setback.action = Change::ACTION_NOT_VALIDATED;
  for (const v1::ValidationResult& result : install.results()) {
    if (result.outcome() == v1::OUTCOME_PASSED) continue;
    AddOnce(setback.reasons,
            absl::StrCat(result.version(), ": ", result.library(), " on ",
                         result.processor(), ": ",
                         policy::InWords(result.outcome()), ": ",
                         result.evidence(), ". ", result.next_step()));
    worth_retrying_ = worth_retrying_ || !JudgesArtifact(result.outcome());
  }
  if (kDriver.resets_add_up &&
      absl::c_any_of(install.results(), MayHaveResetGpu)) {
    AddOnce(setback.reasons,
            "No other build was tried in this round, as several resets of the "
            "driver in a row stop the machine.");
    given_up_ = worth_retrying_ = true;
  }
  if (InService(state, install)) return;
  if (!remembered || ++setback.failed_builds >= kMostFailedBuildsInARound) {
    StepBack(state, plan, install);
  }
}

void Setbacks::StepBack(const v1::AgentState& state, const Plan& plan,
                        const v1::Install& install) {
  const std::string& name = install.choice().name();
  worth_retrying_ = true;
  unfinished_.insert(install.tree().folder());
  if (frozen_.insert(name).second && !all_frozen_) return;
  // It was not the name's own change that led here, but another's.
  given_up_ = std::exchange(all_frozen_, true);
  for (const v1::Install& other : plan.installs) {
    if (InService(state, other)) continue;
    unfinished_.insert(other.tree().folder());
    by_name_.try_emplace(
        other.choice().name(), by_name_[name].action,
        std::vector{absl::StrCat(other.artifact().version(),
                                 ": it can only switch together with ", name)},
        by_name_[name].failure);
  }
}

bool Setbacks::Narrow(policy::RootFacts& root,
                      policy::Shortlist& offered) const {
  for (const auto& [id, reason] : excluded_) {
    policy::Exclude(id, {reason}, offered);
  }
  root.frozen = frozen_;
  if (all_frozen_) root.frozen.merge(policy::NamesOf(offered));
  return !given_up_;
}

RoundResult Setbacks::Account(const v1::AgentState& before,
                              const v1::AgentState& after, const Plan& plan,
                              const policy::Shortlist& offered,
                              const SyncOptions& options) const {
  std::set<std::string> names = options.names;
  for (const v1::Slot& slot : after.slots()) names.insert(slot.name());
  for (const auto& [name, choice] : plan.unserved) names.insert(name);
  for (const auto& [name, setback] : by_name_) names.insert(name);

  RoundResult result;
  result.worth_retrying = worth_retrying_;
  for (const std::string& name : names) {
    Change& change = *result.report.add_names() = ChangeOf(before, after, name);
    if (plan.released.contains(name)) {
      change.add_reasons("A block has ended the rollback's hold.");
    }
    if (!by_name_.contains(name)) {
      Explain(after, plan, offered, options, change, result.report);
      continue;
    }
    const Setback& setback = by_name_.at(name);
    for (const std::string& why : setback.reasons) change.add_reasons(why);
    if (!Stayed(change)) continue;
    change.set_action(setback.action);
    result.failure.Update(setback.failure);
  }
  for (const v1::Install& install : CurrentInstalls(after)) {
    *result.report.mutable_environment() = install.environment();
  }
  return result;
}

}  // namespace gfxdepot::agent
