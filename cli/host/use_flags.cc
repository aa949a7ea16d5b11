#include "cli/host/use_flags.h"

#include <vector>

#include "agent/fix/fix.h"
#include "agent/host/platform.h"
#include "agent/root/environment.h"
#include "cli/host/gpu_flags.h"

namespace gfxdepot::cli {

UseFlags::UseFlags(Flags& flags) : root_(flags) {
  AddSysfsFlag(flags, sysfs_root_);
}

absl::StatusOr<agent::Trees> UseFlags::Trees(const Variables& inherited) const {
  if (root_.in_program()) {
    return absl::InvalidArgumentError("this needs --root, and not --into");
  }
  const Path usual =
      Exists(agent::OwnRoot()) ? agent::OwnRoot() : agent::MachineRoot();
  ASSIGN_OR_RETURN(
      agent::Trees trees,
      agent::TreesAt(root_.root().empty() ? usual : Path(root_.root())));
  std::vector<std::string> notes;
  ASSIGN_OR_RETURN(trees.installs, agent::FitToThisHost(
                                       trees,
                                       {.sysfs_root = sysfs_root_,
                                        .checker = {.sysfs_root = sysfs_root_}},
                                       inherited, notes));
  for (const std::string& note : notes) Output::Note(note);
  return trees;
}

absl::StatusOr<Variables> UseFlags::VariablesFor(
    const Variables& inherited) const {
  absl::StatusOr<Variables> ours;
  if (root_.in_program()) {
    std::vector<std::string> notes;
    ours = agent::VariablesOfProgram(root_.into(), inherited, notes);
    for (const std::string& note : notes) Output::Note(note);
  } else {
    ASSIGN_OR_RETURN(const agent::Trees trees, Trees(inherited));
    ours = agent::VariablesInService(trees.root, trees.installs, inherited);
  }
  RETURN_IF_ERROR(ours.status());
  return agent::WithinVisibleDevices(*ours, inherited);
}

}  // namespace gfxdepot::cli
