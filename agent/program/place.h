// From what a user calls a program to where its files are.

#ifndef GFXDEPOT_AGENT_PROGRAM_PLACE_H_
#define GFXDEPOT_AGENT_PROGRAM_PLACE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/program/service.h"
#include "base/path.h"
#include "os/lookup.h"
#include "os/this_process.h"

namespace gfxdepot::agent {

struct ProgramPlace {
  // What it was named by. It is absolute, and may itself be a link.
  Path path;
  // The folder that holds all its back ends. Empty for a command that stands by
  // itself, and is followed from need to need.
  Path top = {};
  // Empty if it is not known.
  Path command = {};
  // The binary that `command` is, or that it starts if it is a script.
  Path binary = {};
  // What that script, or the service's command line, sets whatever it inherits.
  Variables forced = {};
  // It is ROCm as programs share it, and no program.
  bool is_rocm = false;
  // What starts it, unless a person does.
  std::optional<Service> service = {};
};

// For a folder, a command's file or a Python environment. kInvalidArgument if
// nothing is there.
absl::StatusOr<ProgramPlace> PlaceAt(const Path& path);

// The same, or for the name of a command, a service or a known program. There
// is one for each of the `services` that starts it, or else one with none.
absl::StatusOr<std::vector<ProgramPlace>> LocateProgram(
    const std::string& name, const Variables& variables,
    const std::vector<Service>& services);

// The known programs that are installed beneath `machine`, which stands for the
// top of the file system, or for this user; and the active Python environment.
std::vector<ProgramPlace> FindPrograms(const Path& machine,
                                       const Variables& variables,
                                       const std::vector<Service>& services);

// The same program, as that service starts it.
ProgramPlace AsService(ProgramPlace place, const Service& service);

// The folder that a command came in. Empty if other programs share that.
Path FolderAround(const Path& command);

// Absolute, without resolving links, which an update may turn.
Path NameOfPath(const Path& path);

// Whether `path` is `folder` or lies beneath it, once links are resolved.
bool LiesIn(const Path& path, const Path& folder);

// The virtual or conda environment that holds `path`. Empty if none does.
Path PythonEnvironmentOf(const Path& path);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_PLACE_H_
