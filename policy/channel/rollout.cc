#include "policy/channel/rollout.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "policy/phrases.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

using Progress = v1::ProcessorRollout;
using Turns = google::protobuf::RepeatedPtrField<Progress::Turn>;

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

bool Holds(const Turns& turns, const std::string& host) {
  return std::ranges::count(turns, host, &Progress::Turn::host) > 0;
}

// Returns the turns that it removed.
template <typename Predicate>
std::vector<Progress::Turn> RemoveTurns(Turns& turns, Predicate is_over) {
  const auto first_over =
      std::partition(turns.begin(), turns.end(), std::not_fn(is_over));
  std::vector<Progress::Turn> removed(first_over, turns.end());
  turns.erase(first_over, turns.end());
  return removed;
}

void AddTurn(Turns& turns, const std::string& host, absl::Time until) {
  Progress::Turn& turn = *turns.Add();
  turn.set_host(host);
  *turn.mutable_expire_time() = ToTimestamp(until);
}

// Whether the cohort has an artifact of that name that it may keep.
bool HasWorking(const v1::CohortTraits& traits, const Shortlist& builds,
                const std::string& name) {
  const v1::Installation* installed = FindInstallation(traits, name);
  if (installed == nullptr) return false;
  const Contender* build = FindContender(builds, installed->artifact_id());
  return build != nullptr && build->Excluded() == nullptr &&
         std::ranges::none_of(ProcessorsOf(traits.profile()), [&](auto& one) {
           return build->ExcludedOn(one.name()) != nullptr;
         });
}

// The processors on which the cohort would run the artifact; none if it would
// choose another.
std::vector<std::string> ChosenOn(const v1::Resolution& resolution,
                                  const std::string& artifact_id) {
  std::set<std::string> processors;
  for (const v1::Choice& choice : resolution.choices()) {
    if (choice.artifact_id() != artifact_id) continue;
    for (const v1::DeviceFit& device : choice.devices()) {
      if (device.fit() != v1::FIT_NONE) processors.insert(device.processor());
    }
  }
  return {processors.begin(), processors.end()};
}

bool IsOpenFor(const v1::Rollout& rollout, const v1::CohortTraits& traits) {
  return rollout.state() == v1::Rollout::RUNNING &&
         std::ranges::all_of(ProcessorsOf(traits.profile()), [&](auto& one) {
           return StageOf(ProgressOf(rollout, one.name())) == Progress::OPEN;
         });
}

// For each processor, the artifact's failure there, or else its pass. A pass
// counts while the artifact is installed and nothing there was unable to run.
std::map<std::string, v1::Outcome> Judgements(const v1::CohortTraits& traits,
                                              const std::string& artifact_id) {
  std::map<std::string, v1::Outcome> outcomes;
  for (const auto& verdict : traits.verdicts()) {
    if (verdict.artifact_id() != artifact_id) continue;
    v1::Outcome& worst =
        outcomes.emplace(verdict.processor(), v1::OUTCOME_PASSED).first->second;
    if (!IsFailure(worst) && verdict.outcome() != v1::OUTCOME_PASSED) {
      worst = verdict.outcome();
    }
  }
  const bool installed = std::ranges::count(traits.installations(), artifact_id,
                                            &v1::Installation::artifact_id) > 0;
  std::erase_if(outcomes, [installed](const auto& entry) {
    return !IsFailure(entry.second) &&
           !(installed && entry.second == v1::OUTCOME_PASSED);
  });
  return outcomes;
}

void CountFailure(const std::string& host, v1::Outcome outcome,
                  Progress& progress) {
  progress.set_failed(progress.failed() + 1);
  if (progress.halt_reason().empty() &&
      progress.failed() * kPassesPerFailure > progress.passed()) {
    progress.set_halt_reason(absl::StrCat(InWords(outcome), " on ", host));
  }
}

void CountHosts(const Listing& listing, const v1::Cohort& cohort,
                std::map<std::string, v1::Rollout>& rollouts) {
  for (const Gate& gate : GatingOf(listing, cohort.traits()).gates) {
    for (const std::string& processor : gate.processors) {
      Progress& progress =
          MutableProgress(rollouts.at(gate.artifact_id), processor);
      progress.set_waiting_hosts(progress.waiting_hosts() +
                                 cohort.live_hosts());
    }
  }
  for (const v1::Installation& installed : cohort.traits().installations()) {
    const auto rollout = rollouts.find(installed.artifact_id());
    if (rollout == rollouts.end()) continue;
    for (const auto& processor : ProcessorsOf(cohort.traits().profile())) {
      Progress& progress = MutableProgress(rollout->second, processor.name());
      progress.set_updated_hosts(progress.updated_hosts() +
                                 cohort.live_hosts());
    }
  }
}

void SetStages(v1::Rollout& rollout) {
  bool complete = true;
  for (Progress& progress : *rollout.mutable_processors()) {
    const bool done =
        progress.waiting_hosts() == 0 && progress.halt_reason().empty();
    progress.set_stage(done ? Progress::COMPLETE : StageOf(progress));
    complete = complete && done;
  }
  if (complete && rollout.state() == v1::Rollout::RUNNING) {
    rollout.set_state(v1::Rollout::COMPLETE);
  }
  std::sort(rollout.mutable_processors()->begin(),
            rollout.mutable_processors()->end(),
            [](const Progress& a, const Progress& b) {
              // By generation: gfx906 before gfx1030.
              return std::tuple(a.processor().size(), a.processor()) <
                     std::tuple(b.processor().size(), b.processor());
            });
}

}  // namespace

Gating GatingOf(const Listing& listing, const v1::CohortTraits& traits) {
  const auto channel = listing.channels.find(traits.channel());
  if (channel == listing.channels.end()) return {};
  const Stock stock = CohortStock(listing, traits);
  std::vector<const v1::Rollout*> replacing;
  for (const auto& [id, rollout] : channel->second.rollouts) {
    if (channel->second.publications.contains(id) &&
        HasWorking(traits, stock.builds, rollout.name()) &&
        FindInstallation(traits, rollout.name())->artifact_id() != id) {
      replacing.push_back(&rollout);
    }
  }
  if (replacing.empty()) return {};

  // A profile that cannot be resolved chooses nothing, and takes no turn.
  const auto resolution = Foresee(traits, stock).value_or(v1::Resolution());
  Gating gating;
  for (const v1::Rollout* rollout : replacing) {
    const std::string& id = rollout->artifact_id();
    // The host refuses it itself, and can then tell its user why.
    if (!stock.Satisfies(traits.trust(), id)) continue;
    Gate gate{id, ChosenOn(resolution, id)};
    if (!gate.processors.empty()) {
      gating.gates.push_back(std::move(gate));
    } else if (!IsOpenFor(*rollout, traits)) {
      gating.closed.push_back(id);
    }
  }
  return gating;
}

v1::Offer HostOffer(const Listing& listing, const v1::CohortTraits& traits,
                    absl::Span<const std::string> awaited) {
  Stock stock = CohortStock(listing, traits);
  for (Contender& build : stock.builds) {
    if (!build.Excluded() &&
        std::ranges::count(awaited, build.artifact->id())) {
      build.exclusions.push_back({"its rollout has not reached this host"});
    }
  }
  return OfferOf(stock);
}

Admission Admit(const v1::Rollout& rollout, const Gate& gate,
                const std::string& host) {
  Admission admission = Admission::kAdmitted;
  bool holds_a_turn = false;
  for (const std::string& processor : gate.processors) {
    const Progress& progress = ProgressOf(rollout, processor);
    if (StageOf(progress) == Progress::HALTED) return Admission::kMustWait;
    if (Holds(progress.trying(), host)) {
      holds_a_turn = true;
    } else if (StageOf(progress) != Progress::OPEN) {
      if (Holds(progress.silent(), host) ||
          progress.trying_size() >= std::max<int64_t>(1, progress.passed())) {
        return Admission::kMustWait;
      }
      admission = Admission::kMayTakeTurn;
    }
  }
  const bool may_finish = holds_a_turn && admission == Admission::kAdmitted;
  return rollout.state() == v1::Rollout::RUNNING || may_finish
             ? admission
             : Admission::kMustWait;
}

void TakeTurn(const Gate& gate, const std::string& host, absl::Time until,
              v1::Rollout& rollout) {
  for (const std::string& processor : gate.processors) {
    Progress& progress = MutableProgress(rollout, processor);
    if (StageOf(progress) != Progress::OPEN &&
        !Holds(progress.trying(), host)) {
      AddTurn(*progress.mutable_trying(), host, until);
    }
  }
}

bool CountVerdicts(const std::string& host, const v1::CohortTraits& before,
                   const v1::CohortTraits& after, v1::Rollout& rollout) {
  const auto known = Judgements(before, rollout.artifact_id());
  bool counted = false;
  for (const auto& [processor, outcome] :
       Judgements(after, rollout.artifact_id())) {
    const auto earlier = known.find(processor);
    if (earlier != known.end() && earlier->second == outcome) continue;
    counted = true;
    Progress& progress = MutableProgress(rollout, processor);
    if (outcome == v1::OUTCOME_PASSED) {
      progress.set_passed(progress.passed() + 1);
    } else {
      CountFailure(host, outcome, progress);
    }
  }
  if (!counted) return false;
  // A failure on one device can leave the host's other devices untried.
  for (Progress& progress : *rollout.mutable_processors()) {
    RemoveTurns(*progress.mutable_trying(),
                [&](const auto& turn) { return turn.host() == host; });
  }
  return true;
}

bool ExpireTurns(absl::Time now, absl::Duration rest, v1::Rollout& rollout) {
  const auto is_over = [now](const Progress::Turn& turn) {
    return ToTime(turn.expire_time()) <= now;
  };
  bool changed = false;
  for (Progress& progress : *rollout.mutable_processors()) {
    changed |= !RemoveTurns(*progress.mutable_silent(), is_over).empty();
    for (const auto& turn : RemoveTurns(*progress.mutable_trying(), is_over)) {
      AddTurn(*progress.mutable_silent(), turn.host(), now + rest);
      changed = true;
    }
  }
  return changed;
}

void Resume(v1::Rollout& rollout) {
  if (rollout.state() == v1::Rollout::PAUSED) {
    rollout.set_state(v1::Rollout::RUNNING);
    return;
  }
  for (Progress& progress : *rollout.mutable_processors()) {
    if (progress.halt_reason().empty()) continue;
    const std::string processor = progress.processor();
    progress.Clear();
    progress.set_processor(processor);
  }
}

Progress::Stage StageOf(const Progress& progress) {
  if (!progress.halt_reason().empty()) return Progress::HALTED;
  if (progress.passed() >= kPassesToOpen) return Progress::OPEN;
  return progress.passed() == 0 ? Progress::CANARY : Progress::WIDENING;
}

bool ReplacesAnything(const v1::ArtifactSummary& artifact,
                      absl::Span<const v1::Cohort> cohorts) {
  return std::ranges::any_of(cohorts, [&](const v1::Cohort& cohort) {
    const auto* installed = FindInstallation(cohort.traits(), artifact.name());
    return installed != nullptr && installed->artifact_id() != artifact.id();
  });
}

std::vector<v1::Rollout> DescribeRollouts(
    const Listing& listing, const std::string& channel,
    absl::Span<const v1::Cohort> cohorts) {
  std::map<std::string, v1::Rollout> rollouts =
      listing.channels.at(channel).rollouts;
  if (rollouts.empty()) return {};
  for (const v1::Cohort& cohort : cohorts) {
    if (cohort.live_hosts() > 0) CountHosts(listing, cohort, rollouts);
  }
  std::vector<v1::Rollout> described;
  for (auto& [id, rollout] : rollouts) {
    SetStages(rollout);
    described.push_back(std::move(rollout));
  }
  return described;
}

}  // namespace gfxdepot::policy
