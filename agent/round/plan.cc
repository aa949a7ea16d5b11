#include "agent/round/plan.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/root/state.h"
#include "base/digest.h"
#include "base/status.h"
#include "os/file.h"
#include "policy/resolve.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

using Names = std::set<std::string>;

bool Served(const v1::Choice& choice) { return !choice.artifact_id().empty(); }

// An installed artifact with only the code that its tree holds, so that
// choosing it never needs a download.
v1::Candidate AsInstalled(const v1::Install& install) {
  const auto keep_cut = [&](auto& targets) {
    const auto lacking = [&](const v1::TargetCode& target) {
      return !absl::c_linear_search(
          install.tree().cut_processors(),
          target.id().substr(0, target.id().find(':')));
    };
    targets.erase(std::remove_if(targets.begin(), targets.end(), lacking),
                  targets.end());
  };
  v1::Candidate candidate;
  v1::ArtifactSummary& artifact = *candidate.mutable_artifact();
  artifact = install.artifact();
  keep_cut(*artifact.mutable_targets());
  for (v1::Library& library : *artifact.mutable_libraries()) {
    keep_cut(*library.mutable_targets());
  }
  return candidate;
}

std::vector<std::string> WhyNothing(const v1::Choice& choice) {
  std::vector<std::string> reasons;
  for (const v1::Refusal& refusal : choice.refusals()) {
    reasons.push_back(absl::StrCat(refusal.version(), ": ", refusal.reason()));
  }
  if (!reasons.empty()) return reasons;
  for (const v1::DeviceFit& device : choice.devices()) {
    reasons.push_back(absl::StrCat(device.processor(), ": ", device.reason()));
  }
  if (reasons.empty()) reasons.emplace_back("this host has no usable AMD GPU");
  return reasons;
}

// A version may hold a colon, which would split a library path.
std::string FolderFor(const v1::Choice& choice, const v1::StoredTree& tree) {
  std::string version = choice.version();
  RE2::GlobalReplace(&version, R"([^\w.+~-])", "_");
  const Digest content = Digest::Of(absl::StrCat(
      tree.artifact_id(), " ", absl::StrJoin(tree.cut_processors(), ","), " ",
      absl::StrJoin(tree.libraries(), ",")));
  return absl::StrCat(choice.name(), "/", version, "-", ShortId(content.hex()));
}

bool Supplies(const v1::ArtifactSummary& artifact, const std::string& soname) {
  const auto is_it = [&](const std::string& path) {
    return absl::StartsWith(Path(path).filename().string() + ".", soname + ".");
  };
  return is_it(artifact.needs().bundled_hip_path()) ||
         std::ranges::any_of(artifact.libraries(), is_it,
                             &v1::Library::binary_path);
}

void LinkInstalls(std::vector<v1::Install>& installs) {
  for (v1::Install& install : installs) {
    for (const v1::Install& other : installs) {
      if (std::ranges::any_of(install.artifact().needs().libraries(),
                              [&](const std::string& soname) {
                                return Supplies(other.artifact(), soname);
                              })) {
        install.add_needed_folders(other.tree().folder());
      }
    }
  }
}

class Planner {
 public:
  Planner(const v1::AgentState& state, const v1::Profile& profile,
          const v1::Offer& offer, const Wishes& wishes)
      : state_(state), profile_(profile), offer_(offer), wishes_(wishes) {
    for (const v1::Slot& slot : state.slots()) {
      if (slot.has_current()) installed_.insert(slot.name());
    }
  }

  absl::StatusOr<Plan> Decide() const {
    const Names newcomers = Newcomers();
    Names names = installed_;
    names.insert(newcomers.begin(), newcomers.end());
    ASSIGN_OR_RETURN(Draft all, DraftFor(names, wishes_.frozen));
    if (all.stranded.empty()) return std::move(all.plan);

    // Protect what works: first from newcomers, then from updates.
    Names frozen = wishes_.frozen;
    names = installed_;
    ASSIGN_OR_RETURN(Draft draft, DraftFor(names, frozen));
    const bool updates_wait = !draft.stranded.empty();
    if (updates_wait) {
      frozen = installed_;
      ASSIGN_OR_RETURN(draft, DraftFor(names, frozen));
    }
    const std::string conflict = absl::StrCat(
        "needs an environment under which ", absl::StrJoin(all.stranded, ", "),
        " would not work. Sync them together from a server, or "
        "give it a root of its own");
    for (const std::string& name : newcomers) {
      names.insert(name);
      ASSIGN_OR_RETURN(Draft wider, DraftFor(names, frozen));
      if (wider.stranded.empty()) {
        draft = std::move(wider);
      } else {
        names.erase(name);
        all.plan.unserved[name] = {"it " + conflict};
      }
    }
    draft.plan.unserved.merge(all.plan.unserved);
    if (updates_wait) draft.plan.notes.push_back("An update " + conflict + ".");
    return std::move(draft.plan);
  }

 private:
  struct Draft {
    Plan plan;
    // Retired names that would work on their own.
    Names stranded;
  };

  bool Wanted(const std::string& name) const {
    return !SlotOf(state_, name).held() && !wishes_.frozen.contains(name) &&
           (wishes_.names.empty() ||
            absl::c_linear_search(wishes_.names, name));
  }

  Names Newcomers() const {
    Names names(wishes_.names.begin(), wishes_.names.end());
    for (const v1::Candidate& candidate : offer_.candidates()) {
      names.insert(candidate.artifact().name());
    }
    std::erase_if(names, [&](const std::string& name) {
      return installed_.contains(name) || !Wanted(name);
    });
    return names;
  }

  const v1::Install& Current(const std::string& name) const {
    return SlotOf(state_, name).current();
  }

  // An admin has blocked the current artifact wherever it runs here.
  bool Blocked(const std::string& name) const {
    if (SlotOf(state_, name).held()) return false;
    Names blocked;
    for (const v1::Candidate& candidate : offer_.candidates()) {
      if (candidate.artifact().id() != Current(name).artifact().id()) continue;
      for (const v1::Block& block : candidate.blocks()) {
        blocked.insert(block.processor());
      }
    }
    return std::ranges::all_of(Current(name).choice().devices(),
                               [&](const v1::DeviceFit& device) {
                                 return device.code_target().empty() ||
                                        blocked.contains(device.processor());
                               });
  }

  // A build may still serve the GPUs on which it did not fail, but not at the
  // price of one that the current build serves.
  void BlockFailures(v1::Candidate& candidate) const {
    const v1::Install& current = Current(candidate.artifact().name());
    for (const v1::ValidationResult& failure : state_.failures()) {
      if (failure.artifact_id() != candidate.artifact().id()) continue;
      v1::Block& block = *candidate.add_blocks();
      block.set_processor(failure.processor());
      block.set_reason("it failed validation on this host");
      if (current.artifact().id() != failure.artifact_id() &&
          Covers(current, failure.processor())) {
        candidate.set_withheld_reason(block.reason());
      }
    }
  }

  // What `names` may choose from.
  v1::Offer OfferFor(const Names& names, const Names& frozen) const {
    v1::Offer offer;
    *offer.mutable_rules() = offer_.rules();
    for (const v1::Candidate& offered : offer_.candidates()) {
      const std::string& name = offered.artifact().name();
      if (!names.contains(name) || frozen.contains(name)) continue;
      if (!Wanted(name) &&
          offered.artifact().id() != Current(name).artifact().id()) {
        continue;
      }
      v1::Candidate& candidate = *offer.add_candidates() = offered;
      if (SlotOf(state_, name).held()) candidate.clear_blocks();
      if (!wishes_.unproven) BlockFailures(candidate);
    }
    return offer;
  }

  absl::StatusOr<v1::Resolution> Resolve(const v1::Offer& offer,
                                         const Names& names) const {
    return policy::Resolve(profile_, offer,
                           std::vector(names.begin(), names.end()));
  }

  absl::StatusOr<Draft> DraftFor(const Names& names,
                                 const Names& frozen) const {
    Draft draft;
    if (names.empty()) return draft;
    v1::Offer offer = OfferFor(names, frozen);
    // A name that the offer cannot serve falls back on what it has, which may
    // change the environment and so leave another one unserved.
    Names fallen_back;
    v1::Resolution resolution;
    for (bool again = true; std::exchange(again, false);) {
      ASSIGN_OR_RETURN(resolution, Resolve(offer, names));
      for (const v1::Choice& choice : resolution.choices()) {
        const std::string& name = choice.name();
        if (Served(choice) || !fallen_back.insert(name).second) continue;
        if (Wanted(name)) draft.plan.unserved[name] = WhyNothing(choice);
        if (!installed_.contains(name) || Blocked(name)) continue;
        *offer.add_candidates() = AsInstalled(Current(name));
        again = true;
      }
    }
    draft.plan.notes.assign(resolution.notes().begin(),
                            resolution.notes().end());
    for (const v1::Choice& choice : resolution.choices()) {
      if (!Served(choice)) continue;
      draft.plan.installs.push_back(InstallFor(choice, resolution, offer));
      if (!installed_.contains(choice.name())) {
        draft.plan.unserved.erase(choice.name());
      }
    }
    LinkInstalls(draft.plan.installs);
    RETURN_IF_ERROR(Retire(resolution, offer, draft));
    return draft;
  }

  v1::Install InstallFor(const v1::Choice& choice,
                         const v1::Resolution& resolution,
                         const v1::Offer& offer) const {
    v1::Install install;
    for (const v1::Candidate& candidate : offer.candidates()) {
      if (candidate.artifact().id() == choice.artifact_id()) {
        *install.mutable_artifact() = candidate.artifact();
      }
    }
    if (Current(choice.name()).artifact().id() == choice.artifact_id()) {
      *install.mutable_artifact() = Current(choice.name()).artifact();
    }
    install.mutable_artifact()->clear_problems();
    *install.mutable_choice() = choice;
    install.mutable_choice()->clear_refusals();
    *install.mutable_environment() = resolution.environment();
    v1::StoredTree& tree = *install.mutable_tree();
    tree.set_artifact_id(choice.artifact_id());
    *tree.mutable_cut_processors() = choice.cut_processors();
    if (wishes_.for_program) {
      for (const v1::Library& library : install.artifact().libraries()) {
        tree.add_libraries(library.name());
      }
    }
    tree.set_folder(FolderFor(choice, tree));
    return install;
  }

  // With no GPU in sight nothing is served, and nothing is retired for it.
  absl::Status Retire(const v1::Resolution& resolution, const v1::Offer& offer,
                      Draft& draft) const {
    for (const v1::Choice& choice : resolution.choices()) {
      const std::string& name = choice.name();
      if (Served(choice) || !installed_.contains(name)) continue;
      if (Blocked(name)) {
        draft.plan.retired.insert(name);
      } else if (!draft.plan.installs.empty() &&
                 EnvironmentOf(draft.plan.installs[0]) !=
                     EnvironmentOf(Current(name))) {
        draft.plan.retired.insert(name);
        ASSIGN_OR_RETURN(const v1::Resolution alone, Resolve(offer, {name}));
        if (Served(alone.choices(0))) draft.stranded.insert(name);
      }
    }
    return absl::OkStatus();
  }

  const v1::AgentState& state_;
  const v1::Profile& profile_;
  const v1::Offer& offer_;
  const Wishes& wishes_;
  Names installed_;
};

// Adds the names that `strict` leaves out only for the host's glibc or HIP.
// Those that it serves keep their artifacts.
absl::StatusOr<Plan> WithAnyRuntime(Plan strict, const v1::AgentState& state,
                                    v1::Profile profile, v1::Offer offer,
                                    const Wishes& wishes) {
  profile.clear_glibc();
  profile.clear_libstdcxx();
  profile.clear_hip_versions();
  std::map<std::string, std::string> chosen;
  for (const v1::Install& install : strict.installs) {
    chosen[install.choice().name()] = install.artifact().id();
  }
  for (v1::Candidate& candidate : *offer.mutable_candidates()) {
    const auto id = chosen.find(candidate.artifact().name());
    if (id != chosen.end() && id->second != candidate.artifact().id()) {
      candidate.set_withheld_reason("another build suits the host better");
    }
  }
  ASSIGN_OR_RETURN(Plan wider, Planner(state, profile, offer, wishes).Decide());
  if (wider.installs.size() <= strict.installs.size()) return strict;
  for (const v1::Install& install : wider.installs) {
    const std::string& name = install.choice().name();
    const auto reasons = strict.unserved.find(name);
    if (reasons == strict.unserved.end()) continue;
    if (chosen.contains(name)) {
      wider.unserved[name] = reasons->second;
    } else {
      wider.notes.push_back(
          absl::StrCat(name,
                       " suits the GPUs, but will not load with the host's own "
                       "libraries (",
                       reasons->second[0], ")."));
    }
  }
  return wider;
}

}  // namespace

absl::StatusOr<Plan> PlanRound(const v1::AgentState& state,
                               const v1::Profile& profile,
                               const v1::Offer& offer, const Wishes& wishes) {
  ASSIGN_OR_RETURN(Plan plan, Planner(state, profile, offer, wishes).Decide());
  if (!wishes.unproven || wishes.for_program) return plan;
  return WithAnyRuntime(std::move(plan), state, profile, offer, wishes);
}

void Switch(const Plan& plan, v1::AgentState& state) {
  uint32_t number = 0;
  for (const v1::Slot& slot : state.slots()) {
    number = std::max({number, slot.current().switch_number(),
                       slot.previous().switch_number()});
  }
  for (const v1::Install& install : plan.installs) {
    v1::Slot& slot = MutableSlot(state, install.choice().name());
    const v1::Install old = slot.current();
    const bool stays = old.tree().folder() == install.tree().folder() &&
                       EnvironmentOf(old) == EnvironmentOf(install);
    if (!stays && slot.has_current()) *slot.mutable_previous() = old;
    *slot.mutable_current() = install;
    slot.mutable_current()->set_switch_number(stays ? old.switch_number()
                                                    : number + 1);
    if (SameSetting(slot.previous(), install)) slot.clear_previous();
  }
  for (const std::string& name : plan.retired) {
    v1::Slot& slot = MutableSlot(state, name);
    *slot.mutable_previous() = slot.current();
    slot.clear_current();
  }
}

}  // namespace gfxdepot::agent
