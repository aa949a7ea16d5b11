#include "cli/host/root_flags.h"

#include "agent/host/platform.h"
#include "agent/program/program_folder.h"
#include "agent/round/upkeep.h"
#include "base/status.h"
#include "os/this_process.h"

namespace gfxdepot::cli {

RootFlags::RootFlags(Flags& flags) {
  flags.Add("--root", &root_,
            "Where libraries are installed: /opt/gfxdepot for "
            "root, else ~/.local/share/gfxdepot/libraries",
            "DIR", "GFXDEPOT_ROOT");
  flags.Add("--into", &into_,
            "In place of a root: a program's own copy of ROCm, or a "
            "folder above it",
            "DIR");
}

absl::StatusOr<agent::Root> RootFlags::ToChange() const {
  ShareNewFiles();
  SurviveFileSizeLimit();
  return Find(agent::OwnRoot());
}

absl::StatusOr<gfxdepot::Variables> RootFlags::Variables(
    const gfxdepot::Variables& inherited) const {
  const Path own = agent::OwnRoot();
  ASSIGN_OR_RETURN(const agent::Root root,
                   Find(Exists(own) ? own : agent::MachineRoot()));
  return agent::SettledVariables(root, inherited);
}

absl::StatusOr<agent::Root> RootFlags::Find(const Path& default_folder) const {
  if (into_.empty()) {
    return agent::Root::At(root_.empty() ? default_folder : Path(root_));
  }
  ASSIGN_OR_RETURN(const Path folder, agent::FindProgramFolder(into_));
  return agent::Root::InProgram(folder);
}

}  // namespace gfxdepot::cli
