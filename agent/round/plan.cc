#include "agent/round/plan.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/root/state.h"
#include "base/digest.h"
#include "base/path.h"
#include "base/status.h"
#include "gpu/target.h"
#include "policy/resolve.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

policy::InUse InUseOf(const v1::Install& install) {
  policy::InUse in_use = {SummaryOfCut(install), {}, EnvironmentOf(install)};
  for (const v1::DeviceFit& fit : install.choice().devices()) {
    if (!fit.code_target().empty()) in_use.processors.insert(fit.processor());
  }
  return in_use;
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

// `parcel` is set if a program takes a part of the build.
v1::Install InstallFor(const v1::Choice& choice, const v1::Install& current,
                       const policy::Shortlist& offered, const Parcel* parcel) {
  v1::Install install;
  v1::StoredTree& tree = *install.mutable_tree();
  if (current.artifact().id() == choice.artifact_id()) {
    *install.mutable_artifact() = current.artifact();
    *install.mutable_signatures() = current.signatures();
    *tree.mutable_libraries() = current.tree().libraries();
  } else {
    *install.mutable_artifact() =
        *policy::FindContender(offered, choice.artifact_id())->artifact;
  }
  if (parcel != nullptr) {
    *install.mutable_artifact() = parcel->artifact;
    tree.mutable_libraries()->Assign(parcel->units.begin(),
                                     parcel->units.end());
  }
  install.mutable_artifact()->clear_problems();
  *install.mutable_choice() = choice;
  install.mutable_choice()->clear_refusals();
  tree.set_artifact_id(choice.artifact_id());
  *tree.mutable_cut_processors() = choice.cut_processors();
  tree.set_folder(FolderFor(choice, tree));
  if (tree.folder() == current.tree().folder() && current.has_contents()) {
    *install.mutable_contents() = current.contents();
  }
  return install;
}

}  // namespace

std::shared_ptr<const v1::ArtifactSummary> SummaryOfCut(
    const v1::Install& install) {
  const auto keep_cut = [&](auto& targets) {
    const auto lacking = [&](const v1::TargetCode& code) {
      return !absl::c_linear_search(install.tree().cut_processors(),
                                    gpu::ProcessorNameOf(code.id()));
    };
    targets.erase(std::remove_if(targets.begin(), targets.end(), lacking),
                  targets.end());
  };
  auto cut = std::make_shared<v1::ArtifactSummary>(install.artifact());
  keep_cut(*cut->mutable_targets());
  for (v1::Library& library : *cut->mutable_libraries()) {
    keep_cut(*library.mutable_targets());
  }
  return cut;
}

absl::StatusOr<Plan> PlanRound(const v1::AgentState& state,
                               policy::RootFacts root,
                               const policy::Shortlist& offered,
                               const v1::GpuRules& rules, const Graft* graft) {
  for (const v1::Slot& slot : state.slots()) {
    if (slot.held()) root.held.insert(slot.name());
    if (!slot.has_current()) continue;
    root.installed[slot.name()] = InUseOf(slot.current());
  }
  for (const v1::ValidationResult& failure : state.failures()) {
    root.NoteFailure(failure.artifact_id(), failure.processor(),
                     failure.subject());
  }
  const auto tables = policy::TablesFor(rules);
  ASSIGN_OR_RETURN(auto decided, policy::PlanRoot(root, offered, *tables));
  Plan plan = {std::move(decided), {}};
  for (const v1::Choice& choice : plan.resolution.choices()) {
    if (!policy::Served(choice)) continue;
    v1::Install& install = plan.installs.emplace_back(
        InstallFor(choice, SlotOf(state, choice.name()).current(), offered,
                   graft ? graft->ParcelOf(choice.artifact_id()) : nullptr));
    *install.mutable_environment() = plan.resolution.environment();
  }
  LinkInstalls(plan.installs);
  return plan;
}

absl::StatusOr<Plan> PlanForProgram(const v1::AgentState& state,
                                    const policy::RootFacts& root,
                                    policy::Shortlist offered,
                                    const v1::GpuRules& rules, Graft& graft) {
  const auto tables = policy::TablesFor(rules);
  graft.Narrow(root.names, *tables, offered);
  // Builds that each would do need not do together.
  for (std::set<std::string> refused;;) {
    ASSIGN_OR_RETURN(Plan plan, PlanRound(state, root, offered, rules, &graft));
    const auto notes = graft.Settle(*tables, plan.installs);
    if (notes.ok()) {
      plan.resolution.mutable_notes()->Add(notes->begin(), notes->end());
      return plan;
    }
    const size_t known = refused.size();
    for (const v1::Install& install : plan.installs) {
      const std::string& id = install.artifact().id();
      if (ChangesFiles(state, install) && refused.insert(id).second) {
        policy::Exclude(id, {std::string(notes.status().message())}, offered);
      }
    }
    if (refused.size() > known) continue;
    // What is there does not make the program work, and nothing else would.
    plan.installs.clear();
    return plan;
  }
}

bool ChangesFiles(const v1::AgentState& state, const v1::Install& install) {
  return install.tree().folder() !=
         SlotOf(state, install.choice().name()).current().tree().folder();
}

void DropStaleVariables(const v1::Profile& profile, v1::AgentState& state) {
  if (profile.devices().empty()) return;
  for (v1::Slot& slot : *state.mutable_slots()) {
    if (slot.current().environment().empty() ||
        std::ranges::equal(slot.current().choice().devices(), profile.devices(),
                           {}, &v1::DeviceFit::processor,
                           [](const v1::Profile::Gpu& device) {
                             return gpu::ProcessorNameOf(device.target());
                           })) {
      continue;
    }
    slot.mutable_current()->clear_environment();
    slot.mutable_current()->clear_results();
  }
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
  for (const std::string& name : plan.retired) Retire(MutableSlot(state, name));
  for (const auto& name : plan.released) MutableSlot(state, name).clear_held();
}

}  // namespace gfxdepot::agent
