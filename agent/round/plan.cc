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
  const auto keep_cut = [&](auto& targets) {
    const auto lacking = [&](const v1::TargetCode& code) {
      return !absl::c_linear_search(install.tree().cut_processors(),
                                    gpu::ProcessorNameOf(code.id()));
    };
    targets.erase(std::remove_if(targets.begin(), targets.end(), lacking),
                  targets.end());
  };
  const auto cut = std::make_shared<v1::ArtifactSummary>(install.artifact());
  keep_cut(*cut->mutable_targets());
  for (v1::Library& library : *cut->mutable_libraries()) {
    keep_cut(*library.mutable_targets());
  }
  policy::InUse in_use = {cut, {}, EnvironmentOf(install)};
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

v1::Install InstallFor(const v1::Choice& choice, const v1::Install& current,
                       const policy::Shortlist& offered, bool in_program) {
  v1::Install install;
  if (current.artifact().id() == choice.artifact_id()) {
    *install.mutable_artifact() = current.artifact();
    *install.mutable_signatures() = current.signatures();
  } else {
    *install.mutable_artifact() =
        *policy::FindContender(offered, choice.artifact_id())->artifact;
  }
  install.mutable_artifact()->clear_problems();
  *install.mutable_choice() = choice;
  install.mutable_choice()->clear_refusals();
  v1::StoredTree& tree = *install.mutable_tree();
  tree.set_artifact_id(choice.artifact_id());
  *tree.mutable_cut_processors() = choice.cut_processors();
  for (const v1::Library& library : install.artifact().libraries()) {
    if (in_program) tree.add_libraries(library.name());
  }
  tree.set_folder(FolderFor(choice, tree));
  return install;
}

}  // namespace

absl::StatusOr<Plan> PlanRound(const v1::AgentState& state,
                               policy::RootFacts root,
                               const policy::Shortlist& offered,
                               const v1::GpuRules& rules) {
  for (const v1::Slot& slot : state.slots()) {
    if (slot.held()) root.held.insert(slot.name());
    if (!slot.has_current()) continue;
    root.installed[slot.name()] = InUseOf(slot.current());
  }
  for (const v1::ValidationResult& failure : state.failures()) {
    root.failures.emplace(failure.artifact_id(), failure.processor());
  }
  ASSIGN_OR_RETURN(const auto tables, policy::TablesFor(rules));
  ASSIGN_OR_RETURN(auto decided, policy::PlanRoot(root, offered, *tables));
  Plan plan = {std::move(decided), {}};
  for (const v1::Choice& choice : plan.resolution.choices()) {
    if (!policy::Served(choice)) continue;
    v1::Install& install = plan.installs.emplace_back(
        InstallFor(choice, SlotOf(state, choice.name()).current(), offered,
                   root.in_program));
    *install.mutable_environment() = plan.resolution.environment();
  }
  LinkInstalls(plan.installs);
  return plan;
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
}

}  // namespace gfxdepot::agent
