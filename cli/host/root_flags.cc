#include "cli/host/root_flags.h"

#include "agent/fix/fix.h"
#include "agent/host/platform.h"
#include "agent/program/program_folder.h"
#include "agent/round/upkeep.h"
#include "base/status.h"
#include "os/this_process.h"

namespace gfxdepot::cli {

RootFlags::RootFlags(Flags& flags) {
  flags.Add("--root", &root_,
            "Where libraries are installed: /opt/gfxdepot for "
            "root, else ~/.local/share/gfxdepot/libraries, or on Windows "
            "%LOCALAPPDATA%/gfxdepot/libraries",
            "DIR", "GFXDEPOT_ROOT");
  flags.Add("--into", &into_,
            "In place of a root: a program, or its own copy of ROCm", "DIR");
}

absl::StatusOr<agent::Root> RootFlags::ToChange(uint32_t hip_major) const {
  ShareNewFiles();
  SurviveFileSizeLimit();
  return Find(agent::OwnRoot(), hip_major);
}

absl::StatusOr<std::optional<agent::ProgramPlace>> RootFlags::Program() const {
  if (!in_program()) return std::nullopt;
  ASSIGN_OR_RETURN(const auto places,
                   agent::LocateProgram(into_, ChangedEnvironment({}), {}));
  return places.front();
}

absl::StatusOr<gfxdepot::Variables> RootFlags::Variables(
    const gfxdepot::Variables& inherited) const {
  if (in_program()) {
    std::vector<std::string> notes;
    auto variables = agent::VariablesOfProgram(into_, inherited, notes);
    for (const std::string& note : notes) Output::Note(note);
    return variables;
  }
  const Path own = agent::OwnRoot();
  ASSIGN_OR_RETURN(const agent::Root root,
                   Find(Exists(own) ? own : agent::MachineRoot()));
  return agent::SettledVariables(root, inherited);
}

absl::StatusOr<agent::Root> RootFlags::Find(const Path& default_folder,
                                            uint32_t hip_major) const {
  if (into_.empty()) {
    return agent::Root::At(root_.empty() ? default_folder : Path(root_));
  }
  ASSIGN_OR_RETURN(const auto program, Program());
  ASSIGN_OR_RETURN(const Path folder,
                   agent::FindProgramFolder(*program, hip_major));
  return agent::Root::InProgram(folder);
}

}  // namespace gfxdepot::cli
