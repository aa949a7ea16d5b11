#include "policy/planner.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

using Names = std::set<std::string>;

v1::Choice LeftOut(const std::string& name, const std::string& reason,
                   const v1::Resolution& others) {
  v1::Choice choice;
  choice.set_name(name);
  choice.add_refusals()->set_reason(reason);
  for (const v1::DeviceFit& device : others.devices()) {
    v1::DeviceFit& fit = *choice.add_devices();
    fit.set_processor(device.processor());
    fit.set_fit(v1::FIT_NONE);
    fit.set_reason(reason);
  }
  return choice;
}

class Planner {
 public:
  Planner(const RootFacts& root, const Shortlist& offered,
          const gpu::Tables& tables)
      : root_(root), offered_(offered), tables_(tables) {}

  absl::StatusOr<RootPlan> Decide() const {
    Names installed;
    for (const auto& [name, in_use] : root_.installed) installed.insert(name);
    const Names on_offer = NamesOf(offered_);
    Names newcomers = root_.names.empty() ? on_offer : root_.names;
    std::erase_if(newcomers, [&](const std::string& name) {
      return installed.contains(name) || !Wanted(name);
    });
    Names names = installed;
    names.insert(newcomers.begin(), newcomers.end());
    ASSIGN_OR_RETURN(Draft all, DraftFor(names, root_.frozen));
    if (all.stranded.empty()) return std::move(all.plan);

    // Protect what works: first from newcomers, then from updates.
    names = installed;
    ASSIGN_OR_RETURN(Draft draft, DraftFor(names, root_.frozen));
    const bool updates_wait = !draft.stranded.empty();
    const Names& frozen = updates_wait ? installed : root_.frozen;
    if (updates_wait) {
      ASSIGN_OR_RETURN(draft, DraftFor(names, frozen));
    }
    const std::string conflict = absl::StrCat(
        "needs an environment under which ", absl::StrJoin(all.stranded, ", "),
        " would not work. Sync them together from a server, or "
        "give it a root of its own");
    for (const std::string& name : newcomers) {
      if (!on_offer.contains(name)) continue;
      names.insert(name);
      ASSIGN_OR_RETURN(Draft wider, DraftFor(names, frozen));
      if (wider.stranded.empty()) {
        draft = std::move(wider);
      } else {
        names.erase(name);
        all.plan.unserved[name] =
            LeftOut(name, "it " + conflict, all.plan.resolution);
      }
    }
    draft.plan.unserved.merge(all.plan.unserved);
    if (updates_wait) {
      draft.plan.resolution.add_notes("An update " + conflict + ".");
    }
    return std::move(draft.plan);
  }

 private:
  struct Draft {
    RootPlan plan;
    // Retired names that would work on their own.
    Names stranded;
  };

  bool Wanted(const std::string& name) const {
    return !root_.held.contains(name) && !root_.frozen.contains(name) &&
           (root_.names.empty() || root_.names.contains(name));
  }

  // Null if the name has nothing.
  const InUse* Current(const std::string& name) const {
    const auto found = root_.installed.find(name);
    return found == root_.installed.end() ? nullptr : &found->second;
  }

  // An admin has blocked the name's artifact wherever it runs here.
  bool Blocked(const std::string& name) const {
    const InUse& current = root_.installed.at(name);
    const Contender* build = FindContender(offered_, current.artifact->id());
    return build != nullptr &&
           std::ranges::all_of(current.processors, [&](const auto& processor) {
             return build->ExcludedOn(processor) != nullptr;
           });
  }

  // What the name has, kept off the processors on which it is blocked.
  Contender Fallback(const std::string& name) const {
    Contender own = {root_.installed.at(name).artifact};
    const Contender* build = FindContender(offered_, own.artifact->id());
    if (build == nullptr) return own;
    for (const Exclusion& exclusion : build->exclusions) {
      if (exclusion.processor) own.exclusions.push_back(exclusion);
    }
    return own;
  }

  // The build, with the exclusions that follow from the root's own history.
  Contender Narrowed(Contender build) const {
    const std::string& name = build.artifact->name();
    const std::string& id = build.artifact->id();
    const InUse* current = Current(name);
    const bool replaces = current != nullptr && current->artifact->id() != id;
    const bool held = root_.held.contains(name);
    if (replaces && !Wanted(name)) {
      build.exclusions.push_back({held ? "a rollback holds the host's version"
                                       : "the host does not follow it"});
    }
    // It may still serve the other GPUs, but not at the price of one that the
    // current build serves.
    const auto keep_off = [&](const std::string& processor, const char* why) {
      build.exclusions.push_back({why, processor});
      if (replaces && current->processors.contains(processor)) {
        build.exclusions.push_back({why});
      }
    };
    for (const std::string& processor : root_.faulty) {
      if (current != nullptr && !replaces &&
          current->processors.contains(processor)) {
        continue;
      }
      keep_off(processor, "gfxdepot's own kernels fail on this host");
    }
    const auto [first, last] = root_.failures.equal_range(id);
    for (auto failure = first; failure != last; ++failure) {
      keep_off(failure->second, "it failed validation on this host");
    }
    return build;
  }

  absl::StatusOr<Draft> DraftFor(const Names& names,
                                 const Names& frozen) const {
    Shortlist builds;
    for (const Contender& build : offered_) {
      const std::string& name = build.artifact->name();
      if (names.contains(name) && !frozen.contains(name)) {
        builds.push_back(Narrowed(build));
      }
    }
    // A name that the offer cannot serve falls back on what it has, which may
    // change the environment and so leave another one unserved.
    Draft draft;
    RootPlan& plan = draft.plan;
    const std::vector in_order(names.begin(), names.end());
    Names lacking;
    for (bool settled = false; !std::exchange(settled, true);) {
      ASSIGN_OR_RETURN(plan.resolution,
                       Resolve(root_.profile, builds, in_order, tables_));
      for (const v1::Choice& choice : plan.resolution.choices()) {
        const std::string& name = choice.name();
        if (Served(choice) && !Current(name)) plan.unserved.erase(name);
        if (Served(choice) || !lacking.insert(name).second) continue;
        if (Wanted(name)) plan.unserved[name] = choice;
        if (!Current(name) || Blocked(name)) continue;
        if (Wanted(name) && !frozen.contains(name)) {
          plan.fallen_back.insert(name);
        }
        builds.push_back(Fallback(name));
        settled = false;
      }
    }
    RETURN_IF_ERROR(Retire(builds, draft));
    return draft;
  }

  // With no GPU in sight nothing is served, and nothing is retired for it.
  absl::Status Retire(const Shortlist& builds, Draft& draft) const {
    const v1::Resolution& resolution = draft.plan.resolution;
    const std::map<std::string, std::string> environment(
        resolution.environment().begin(), resolution.environment().end());
    for (const v1::Choice& choice : resolution.choices()) {
      const std::string& name = choice.name();
      if (Served(choice) || !Current(name)) continue;
      if (Blocked(name)) {
        draft.plan.retired.insert(name);
      } else if (std::ranges::any_of(resolution.choices(), Served) &&
                 Current(name)->environment != environment) {
        draft.plan.retired.insert(name);
        ASSIGN_OR_RETURN(const v1::Resolution alone,
                         Resolve(root_.profile, builds, {name}, tables_));
        if (Served(alone.choices(0))) draft.stranded.insert(name);
      }
    }
    return absl::OkStatus();
  }

  const RootFacts& root_;
  const Shortlist& offered_;
  const gpu::Tables& tables_;
};

// Adds the names that `strict` leaves out only for the host's glibc or HIP.
// Those that it serves keep their artifacts.
absl::StatusOr<RootPlan> WithAnyRuntime(RootPlan strict, RootFacts root,
                                        Shortlist offered,
                                        const gpu::Tables& tables) {
  AllowAnyRuntime(root.profile);
  std::map<std::string, std::string> chosen;
  for (const v1::Choice& choice : strict.resolution.choices()) {
    if (Served(choice)) chosen[choice.name()] = choice.artifact_id();
  }
  for (Contender& build : offered) {
    const auto id = chosen.find(build.artifact->name());
    if (id != chosen.end() && id->second != build.artifact->id()) {
      build.exclusions.push_back({"another build suits the host better"});
    }
  }
  ASSIGN_OR_RETURN(RootPlan wider, Planner(root, offered, tables).Decide());
  const auto& choices = wider.resolution.choices();
  if (std::ranges::count_if(choices, Served) <= std::ssize(chosen)) {
    return strict;
  }
  for (const v1::Choice& choice : choices) {
    const std::string& name = choice.name();
    if (!Served(choice) || !strict.unserved.contains(name)) continue;
    if (chosen.contains(name)) {
      wider.unserved[name] = strict.unserved[name];
    } else {
      wider.resolution.add_notes(
          absl::StrCat(name,
                       " suits the GPUs, but will not load with the host's own "
                       "libraries (",
                       WhyNothing(strict.unserved[name])[0], ")."));
    }
  }
  return wider;
}

// The held names whose build is blocked on a processor that it serves.
Names BeatenHolds(const RootFacts& root, const Shortlist& offered) {
  Names beaten;
  for (const auto& [name, in_use] : root.installed) {
    if (!root.held.contains(name)) continue;
    const Contender* build = FindContender(offered, in_use.artifact->id());
    if (build && std::ranges::any_of(in_use.processors, [&](const auto& one) {
          return build->ExcludedOn(one) != nullptr;
        })) {
      beaten.insert(name);
    }
  }
  return beaten;
}

}  // namespace

void RootFacts::NoteFailure(const std::string& artifact_id,
                            const std::string& processor, v1::Subject subject) {
  if (skips_validation && subject != v1::SUBJECT_CHECK_COMMAND) return;
  failures.emplace(artifact_id, processor);
  if (subject == v1::SUBJECT_OWN_KERNELS) faulty.insert(processor);
}

absl::StatusOr<RootPlan> PlanRoot(RootFacts root, const Shortlist& offered,
                                  const gpu::Tables& tables) {
  const Names released = BeatenHolds(root, offered);
  for (const std::string& name : released) root.held.erase(name);
  ASSIGN_OR_RETURN(RootPlan plan, Planner(root, offered, tables).Decide());
  if (root.skips_validation && !root.in_program &&
      (!plan.unserved.empty() ||
       !std::ranges::all_of(plan.resolution.choices(), Served))) {
    ASSIGN_OR_RETURN(plan, WithAnyRuntime(std::move(plan), std::move(root),
                                          offered, tables));
  }
  plan.released = released;
  return plan;
}

void AllowAnyRuntime(v1::Profile& profile) {
  profile.clear_glibc();
  profile.clear_libstdcxx();
  profile.clear_hip_versions();
}

std::vector<std::string> WhyNothing(const v1::Choice& choice) {
  std::vector<std::string> reasons;
  for (const v1::Refusal& refusal : choice.refusals()) {
    reasons.push_back(absl::StrCat(refusal.version(),
                                   refusal.version().empty() ? "" : ": ",
                                   refusal.reason()));
  }
  if (!reasons.empty()) return reasons;
  for (const v1::DeviceFit& device : choice.devices()) {
    reasons.push_back(absl::StrCat(device.processor(), ": ", device.reason()));
  }
  if (reasons.empty()) reasons.emplace_back("this host has no usable AMD GPU");
  return reasons;
}

}  // namespace gfxdepot::policy
