#include "cli/host/root_flags.h"

#include "agent/host/platform.h"
#include "agent/program/program_folder.h"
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
  if (into_.empty()) {
    const Path folder = root_.empty() ? agent::OwnRoot() : Path(root_);
    if (!Exists(folder / artifact::kPrefixFolder)) {
      return agent::Root::At(folder);
    }
    return absl::InvalidArgumentError(
        folder.string() +
        " is a prefix that nodes share, and no root. `gfxdepot validate` "
        "proves it, and `gfxdepot fetch` repairs it");
  }
  ASSIGN_OR_RETURN(const auto program, Program());
  ASSIGN_OR_RETURN(const Path folder,
                   agent::FindProgramFolder(*program, hip_major));
  return agent::Root::InProgram(folder);
}

absl::StatusOr<std::optional<agent::ProgramPlace>> RootFlags::Program() const {
  if (!in_program()) return std::nullopt;
  ASSIGN_OR_RETURN(const auto places,
                   agent::LocateProgram(into_, ChangedEnvironment({}), {}));
  return places.front();
}

}  // namespace gfxdepot::cli
