#include "agent/round/search.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "agent/host/validate.h"
#include "agent/root/state.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

using Change = v1::NameChange;

// A faulty GPU fails every build. One round does not go through a whole
// channel.
constexpr int kMostFailedBuildsInARound = 5;

std::string Describe(const v1::ValidationResult& result) {
  return absl::StrCat(result.version(), ": ", result.library(), " on ",
                      result.processor(), ": ", OutcomeName(result.outcome()),
                      ": ", result.evidence(), ". ", result.next_step());
}

void AddOnce(std::vector<std::string>& lines, const std::string& line) {
  if (!absl::c_linear_search(lines, line)) lines.push_back(line);
}

bool Offers(const v1::Offer& offer, const std::string& name,
            const std::string& id = "") {
  return absl::c_any_of(offer.candidates(), [&](const v1::Candidate& one) {
    return one.artifact().name() == name &&
           (id.empty() || one.artifact().id() == id);
  });
}

}  // namespace

PlanSearch::PlanSearch(const v1::AgentState& state, const Site& site,
                       VettedOffer& offer, const SyncOptions& options)
    : state_(state),
      site_(site),
      offer_(offer),
      wishes_{.names = options.names,
              .unproven = !options.validate,
              .for_program = site.program.has_value()} {}

absl::StatusOr<Plan> PlanSearch::Next() {
  for (bool vetted = false; !std::exchange(vetted, true);) {
    if (given_up_) return plan_ = {};
    ASSIGN_OR_RETURN(plan_,
                     PlanRound(state_, site_.profile, offer_.offer(), wishes_));
    for (v1::Install& install : plan_.installs) {
      const absl::StatusOr<bool> as_planned =
          offer_.Vet(SlotOf(state_, install.choice().name()), install);
      if (absl::IsCancelled(as_planned.status())) return as_planned.status();
      if (!as_planned.ok()) CouldNotStage(install, as_planned.status());
      vetted = vetted && as_planned.value_or(false);
    }
  }
  return plan_;
}

void PlanSearch::CouldNotStage(const v1::Install& install,
                               const absl::Status& failure) {
  const std::string& name = install.choice().name();
  const std::string& version = install.artifact().version();
  Setback& setback = setbacks_[name];
  setback.action = Change::ACTION_FAILED;
  setback.failure.Update(Annotate(failure, absl::StrCat(name, " ", version)));
  AddOnce(setback.reasons,
          ValidUtf8(absl::StrCat(version, ": ", failure.message())));
  if (InService(state_, install)) {
    worth_retrying_ = true;
  } else if (BlamesArtifact(failure) &&
             install.artifact().id() !=
                 SlotOf(state_, name).current().artifact().id()) {
    offer_.Withhold(install.artifact().id(), failure.message());
    unfinished_.insert(install.tree().folder());
  } else {
    StepBack(install);
  }
}

void PlanSearch::DidNotPass(const v1::Install& install, bool remembered) {
  const std::string& name = install.choice().name();
  Setback& setback = setbacks_[name];
  if (setback.failure.ok()) setback.action = Change::ACTION_NOT_VALIDATED;
  for (const v1::ValidationResult& result : install.results()) {
    if (result.outcome() == v1::OUTCOME_PASSED) continue;
    AddOnce(setback.reasons, Describe(result));
    worth_retrying_ = worth_retrying_ || !JudgesArtifact(result.outcome());
  }
  if (InService(state_, install)) return;
  if (!remembered || ++failed_builds_[name] >= kMostFailedBuildsInARound) {
    StepBack(install);
  }
}

void PlanSearch::StepBack(const v1::Install& install) {
  const std::string& name = install.choice().name();
  worth_retrying_ = true;
  unfinished_.insert(install.tree().folder());
  if (wishes_.frozen.insert(name).second) return;
  // It was not the name's own change that led here, but another's.
  given_up_ = std::exchange(all_frozen_, true);
  for (const v1::Candidate& candidate : offer_.offer().candidates()) {
    wishes_.frozen.insert(candidate.artifact().name());
  }
  for (const v1::Install& other : plan_.installs) {
    if (InService(state_, other)) continue;
    unfinished_.insert(other.tree().folder());
    setbacks_.try_emplace(
        other.choice().name(), setbacks_[name].action,
        std::vector{absl::StrCat(other.artifact().version(),
                                 ": it can only switch together with ", name)},
        setbacks_[name].failure);
  }
}

RoundResult PlanSearch::Account(const v1::AgentState& before,
                                const v1::AgentState& after) const {
  std::set<std::string> names(wishes_.names.begin(), wishes_.names.end());
  for (const v1::Slot& slot : after.slots()) names.insert(slot.name());
  for (const auto& [name, reasons] : plan_.unserved) names.insert(name);
  for (const auto& [name, setback] : setbacks_) names.insert(name);

  RoundResult result;
  result.worth_retrying = worth_retrying_;
  for (const std::string& name : names) {
    Explain(*result.report.add_names() = ChangeOf(before, after, name), result);
  }
  for (const v1::Install& install : CurrentInstalls(after)) {
    *result.report.mutable_environment() = install.environment();
  }
  for (const auto* notes : {&offer_.notes(), &plan_.notes}) {
    for (const std::string& note : *notes) result.report.add_notes(note);
  }
  return result;
}

void PlanSearch::Explain(Change& change, RoundResult& result) const {
  const std::string& name = change.name();
  const bool stayed = change.action() == Change::ACTION_KEPT ||
                      change.action() == Change::ACTION_HELD;
  if (const auto setback = setbacks_.find(name); setback != setbacks_.end()) {
    for (const std::string& reason : setback->second.reasons) {
      change.add_reasons(reason);
    }
    if (!stayed) return;
    change.set_action(setback->second.action);
    result.failure.Update(setback->second.failure);
    return;
  }

  const auto unserved = plan_.unserved.find(name);
  const bool lacking = unserved != plan_.unserved.end();
  for (const v1::ValidationResult& failure : state_.failures()) {
    if (wishes_.unproven ||
        !Offers(offer_.offer(), name, failure.artifact_id())) {
      continue;
    }
    change.add_reasons(
        absl::StrCat(failure.version(), ": it has failed on this host's ",
                     failure.processor(), " (", OutcomeName(failure.outcome()),
                     "). `sync --retry` tries it again."));
    if (!lacking || !stayed) continue;
    change.set_action(Change::ACTION_NOT_VALIDATED);
    *result.report.add_results() = failure;
  }
  // What came from elsewhere is not missed.
  if (!lacking || change.action() == Change::ACTION_NOT_VALIDATED ||
      (wishes_.names.empty() && !Offers(offer_.offer(), name))) {
    return;
  }
  if (stayed) change.set_action(Change::ACTION_NOTHING_FITS);
  for (const std::string& reason : unserved->second) change.add_reasons(reason);
}

}  // namespace gfxdepot::agent
