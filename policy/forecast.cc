#include "policy/forecast.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/version.h"
#include "policy/condition.h"
#include "policy/planner.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

// A report names what is installed, but not its cut or its environment.
RootFacts FactsOf(const v1::CohortTraits& traits, const Shortlist& builds) {
  RootFacts root = {.profile = traits.profile(),
                    .names = {traits.names().begin(), traits.names().end()},
                    .skips_validation = traits.skips_validation(),
                    .in_program = traits.in_program()};
  for (const v1::CohortTraits::Verdict& verdict : traits.verdicts()) {
    if (!IsFailure(verdict.outcome())) continue;
    root.NoteFailure(verdict.artifact_id(), verdict.processor(),
                     verdict.subject());
  }
  const std::set<std::string> on_offer = NamesOf(builds);
  for (const v1::Installation& installed : traits.installations()) {
    if (!on_offer.contains(installed.name())) continue;
    const Contender* build = FindContender(builds, installed.artifact_id());
    // Of a build that the channel lacks nothing is known.
    root.installed[installed.name()] = {
        build ? build->artifact : std::make_shared<v1::ArtifactSummary>(),
        ServedBy(installed, traits)};
    if (installed.held()) root.held.insert(installed.name());
  }
  return root;
}

void KeepToPins(const v1::CohortTraits& traits, Shortlist& builds) {
  for (Contender& build : builds) {
    const auto pin = traits.pinned_versions().find(build.artifact->name());
    if (pin != traits.pinned_versions().end() &&
        Version(pin->second) != Version(build.artifact->version())) {
      build.exclusions.push_back(
          {"the host is pinned to version " + pin->second});
    }
  }
}

// Null if the hosts go by the same rules as any other.
std::shared_ptr<const gpu::Tables> OwnTables(const v1::CohortTraits& traits,
                                             const Stock& stock) {
  if (!traits.has_trust()) return nullptr;
  return TablesFor(RulesFor(traits.trust(), stock.rules));
}

const v1::Choice& ChoiceOf(const v1::Resolution& resolution,
                           const std::string& name) {
  const auto found =
      std::ranges::find(resolution.choices(), name, &v1::Choice::name);
  return found == resolution.choices().end() ? v1::Choice::default_instance()
                                             : *found;
}

// Empty if another build is chosen.
ProcessorNames ChosenOn(const v1::Resolution& resolution,
                        const v1::ArtifactSummary& artifact) {
  const v1::Choice& choice = ChoiceOf(resolution, artifact.name());
  return choice.artifact_id() == artifact.id() ? ServedBy(choice)
                                               : ProcessorNames();
}

}  // namespace

// A build whose rollout is not open to the cohort.
struct Forecast::Pending {
  const v1::ArtifactSummary& artifact;
  // Empty unless the cohort would choose it.
  ProcessorNames chosen_on;
  bool passed;
};

Forecast::Forecast(const v1::CohortTraits& traits, const Stock& stock,
                   const gpu::Tables& tables)
    : traits_(traits),
      stock_(stock),
      own_tables_(OwnTables(traits, stock)),
      tables_(own_tables_ ? *own_tables_ : tables),
      processors_(ProcessorNamesOf(traits.profile())),
      builds_(stock.builds) {
  for (const Contender& build : stock.bygone) {
    if (HasInstalled(traits, build.artifact->id())) builds_.push_back(build);
  }
  KeepToPins(traits, builds_);
  // Neither a pause nor a halt takes away what a host has.
  for (const Contender& build : builds_) {
    const std::string& id = build.artifact->id();
    if (!build.passage || build.Excluded() || HasInstalled(traits, id)) {
      continue;
    }
    if (build.passage->paused) {
      stops_[id] = kPaused;
    } else if (!WhyHalted(*build.passage, processors_).empty()) {
      std::string why = WhyHalted(*build.passage, CouldRun(build));
      if (!why.empty()) stops_[id] = std::move(why);
    }
  }
}

absl::StatusOr<v1::Resolution> Forecast::Next() const {
  const Gating gating = Gates();
  ArtifactIds withheld = gating.closed;
  for (const Gate& gate : gating.gates) withheld.insert(gate.artifact_id);
  std::erase_if(withheld, [&](const std::string& id) {
    const std::string& name = FindContender(builds_, id)->artifact->name();
    return !gating.displaced.contains(name) || !FindInstallation(traits_, name);
  });
  return Plan(withheld);
}

Gating Forecast::Gates() const {
  std::vector<Pending> pending = NotOpen();
  const auto plan_without_pending = [&] {
    ArtifactIds ids;
    for (const Pending& one : pending) ids.insert(one.artifact.id());
    return Plan(ids).value_or(v1::Resolution());
  };
  if (pending.empty()) return {};
  Gating gating;
  const v1::Resolution meanwhile = plan_without_pending();
  for (const Pending& one : pending) {
    const std::string& name = one.artifact.name();
    if (!CanStay(name, meanwhile)) gating.displaced.insert(name);
  }
  // A passed canary is enough for a host that cannot wait, or that steps back.
  std::vector<Pending> rest;
  for (const Pending& one : pending) {
    const std::string& name = one.artifact.name();
    if (!one.passed ||
        (!gating.displaced.contains(name) &&
         Version(one.artifact.version()) >=
             Version(FindInstallation(traits_, name)->version()))) {
      rest.push_back(one);
    }
  }
  const bool freed = rest.size() < pending.size();
  pending.swap(rest);
  const v1::Resolution now = freed ? plan_without_pending() : meanwhile;
  const bool takes_turns = Condition(traits_, stock_).TakesTurns();
  for (const Pending& one : pending) {
    const std::string& name = one.artifact.name();
    const bool has_another =
        gating.displaced.contains(name) && Served(ChoiceOf(now, name));
    if (takes_turns && !one.chosen_on.empty() && !has_another) {
      gating.gates.push_back({one.artifact.id(), one.chosen_on});
    } else {
      gating.closed.insert(one.artifact.id());
    }
  }
  return gating;
}

std::vector<Gate> Forecast::Awaited(const v1::Resolution& due) const {
  std::vector<Gate> awaited;
  if (!Condition(traits_, stock_).TakesTurns()) return awaited;
  for (const Contender& build : builds_) {
    const v1::ArtifactSummary& artifact = *build.artifact;
    if (!build.passage || HasInstalled(traits_, artifact.id())) continue;
    Gate gate = {artifact.id(), ChosenOn(due, artifact)};
    const v1::Choice& other = ChoiceOf(due, artifact.name());
    if (stops_.contains(artifact.id()) &&
        (!Served(other) ||
         Version(other.version()) <= Version(artifact.version()))) {
      gate.processors = ChosenOn(
          Plan({}, artifact.id()).value_or(v1::Resolution()), artifact);
    }
    if (!gate.processors.empty()) awaited.push_back(std::move(gate));
  }
  return awaited;
}

std::string Forecast::WhyStopped(const std::string& artifact_id) const {
  return stops_.contains(artifact_id) ? stops_.at(artifact_id) : "";
}

ProcessorNames Forecast::CouldRun(const Contender& build) const {
  v1::Profile profile = traits_.profile();
  if (traits_.skips_validation() && !traits_.in_program()) {
    AllowAnyRuntime(profile);
  }
  return ServedAlone(build, profile, tables_);
}

v1::Offer Forecast::Offer(const ArtifactIds& withheld) const {
  Shortlist builds = Offered(withheld);
  // A block reaches a host also under a name that it no longer follows.
  std::erase_if(builds, [&](const Contender& build) {
    return !Follows(build.artifact->name()) &&
           (!HasInstalled(traits_, build.artifact->id()) ||
            std::ranges::none_of(processors_, [&](const std::string& one) {
              return build.ExcludedOn(one) != nullptr;
            }));
  });
  return OfferOf(stock_, builds);
}

Shortlist Forecast::Offered(const ArtifactIds& withheld,
                            const std::string& unstopped) const {
  Shortlist builds;
  builds.reserve(builds_.size());
  for (const Contender& known : builds_) {
    Contender& build = builds.emplace_back(
        Contender{known.artifact, known.sequence, known.exclusions});
    const std::string& id = build.artifact->id();
    if (stops_.contains(id) && id != unstopped) {
      build.exclusions.push_back({stops_.at(id)});
    } else if (withheld.contains(id)) {
      build.exclusions.push_back({"its rollout has not reached this host"});
    }
  }
  return builds;
}

absl::StatusOr<v1::Resolution> Forecast::Plan(
    const ArtifactIds& withheld, const std::string& unstopped) const {
  Shortlist builds = Offered(withheld, unstopped);
  for (Contender& build : builds) {
    if (!stock_.Satisfies(traits_.trust(), build.artifact->id())) {
      build.exclusions.push_back({"no key that the host trusts has signed it"});
    }
    if (std::ranges::count(traits_.held_out_names(), build.artifact->name())) {
      build.exclusions.push_back({"a rollback holds it out of service"});
    }
  }
  KeepToLostBlocks(traits_.lost_blocks(), stock_.rulings, builds);
  ASSIGN_OR_RETURN(RootPlan plan,
                   PlanRoot(FactsOf(traits_, builds), builds, tables_));

  std::map<std::string, v1::Choice> choices = std::move(plan.unserved);
  for (v1::Choice& choice : *plan.resolution.mutable_choices()) {
    const std::string name = choice.name();
    if (Follows(name) && !plan.fallen_back.contains(name)) {
      choices[name] = std::move(choice);
    }
  }
  plan.resolution.clear_choices();
  for (auto& [name, choice] : choices) {
    *plan.resolution.add_choices() = std::move(choice);
  }
  return std::move(plan.resolution);
}

bool Forecast::Follows(const std::string& name) const {
  return traits_.names().empty() ||
         std::ranges::count(traits_.names(), name) > 0;
}

std::vector<Forecast::Pending> Forecast::NotOpen() const {
  const bool validates = !traits_.skips_validation();
  std::vector<Pending> pending;
  std::optional<v1::Resolution> due;
  for (const Contender& build : builds_) {
    const v1::ArtifactSummary& artifact = *build.artifact;
    // A pin names its version. And a build that the host would refuse, it
    // refuses itself, and can then tell its user why.
    if (!build.passage || HasInstalled(traits_, artifact.id()) ||
        stops_.contains(artifact.id()) || !Follows(artifact.name()) ||
        traits_.pinned_versions().contains(artifact.name()) ||
        !stock_.Satisfies(traits_.trust(), artifact.id()) ||
        ReachOn(*build.passage, processors_, validates) == Reach::kOpen) {
      continue;
    }
    if (!due) due = Due().value_or(v1::Resolution());
    const ProcessorNames chosen_on = ChosenOn(*due, artifact);
    ProcessorNames served = chosen_on.empty() ? CouldRun(build) : chosen_on;
    // What suits a program's folder is not all in its report.
    if (served.empty() && traits_.in_program()) served = processors_;
    const Reach reach = ReachOn(*build.passage, served, validates);
    if (reach == Reach::kOpen) continue;
    pending.push_back({artifact, chosen_on, reach == Reach::kPassed});
  }
  return pending;
}

// Whether the hosts have a build of that name, and can wait with it or with a
// newer one.
bool Forecast::CanStay(const std::string& name,
                       const v1::Resolution& meanwhile) const {
  const v1::Installation* installed = FindInstallation(traits_, name);
  if (installed == nullptr) return false;
  const v1::Choice& choice = ChoiceOf(meanwhile, name);
  if (Served(choice)) {
    return Version(choice.version()) >= Version(installed->version());
  }
  return Condition(traits_, stock_).WhyUnfit(*installed).empty();
}

}  // namespace gfxdepot::policy
