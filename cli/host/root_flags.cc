#include "cli/host/root_flags.h"

#include <sys/stat.h>
#include <unistd.h>

#include "agent/program/program_folder.h"
#include "agent/root/environment.h"
#include "agent/round/publish.h"
#include "base/status.h"
#include "cli/server_flags.h"

namespace gfxdepot::cli {
namespace {

constexpr char kMachineRoot[] = "/opt/gfxdepot";

Path OwnRoot() {
  return geteuid() == 0 ? kMachineRoot
                        : DefaultDataFolder().parent_path() / "libraries";
}

}  // namespace

void RootFlags::Declare(Flags& flags) {
  flags.push_back({.name = "--root",
                   .target = &root_,
                   .help = "Where libraries are installed: /opt/gfxdepot for "
                           "root, else ~/.local/share/gfxdepot/libraries",
                   .value_name = "DIR",
                   .variable = "GFXDEPOT_ROOT"});
  flags.push_back({"--into", &into_,
                   "In place of a root: a program's own copy of ROCm, or a "
                   "folder above it",
                   "DIR"});
}

absl::StatusOr<agent::Root> RootFlags::ToChange() const {
  umask(022);
  return Find(OwnRoot());
}

absl::StatusOr<agent::Variables> RootFlags::Variables() const {
  ASSIGN_OR_RETURN(const agent::Root root,
                   Find(Exists(OwnRoot()) ? OwnRoot() : kMachineRoot));
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  if (state.has_pending_swap()) {
    ASSIGN_OR_RETURN(auto locked, agent::LockedRoot::Open(root));
    RETURN_IF_ERROR(agent::Recover(locked).status());
  }
  return agent::CurrentVariables(root);
}

absl::StatusOr<agent::Root> RootFlags::Find(const Path& default_folder) const {
  if (into_.empty()) {
    return agent::Root::At(root_.empty() ? default_folder : Path(root_));
  }
  ASSIGN_OR_RETURN(const Path folder, agent::FindProgramFolder(into_));
  return agent::Root::InProgram(folder);
}

}  // namespace gfxdepot::cli
