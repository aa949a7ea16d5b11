// Which of the files in a program's folders belong in one process.

#ifndef GFXDEPOT_AGENT_PROGRAM_OUTLINE_H_
#define GFXDEPOT_AGENT_PROGRAM_OUTLINE_H_

#include <string>
#include <vector>

#include "agent/program/linker.h"
#include "agent/program/place.h"

namespace gfxdepot::agent {

// A back end, before its needs are followed.
struct Outline {
  // See BackEnd.
  Path folder;
  Path copy = {};
  Path site_packages = {};
  OwnSearch search = {};
  // What the process certainly loads, in order.
  std::vector<Path> roots = {};
  // What it may: Python's other modules, and the ROCm libraries that it has.
  std::vector<Path> extras = {};
  // Those of the commands that turn out to use the back end must start too.
  std::vector<Path> commands = {};
  // Libraries that it would open, and that cannot be read.
  std::vector<Path> damaged = {};
  std::vector<policy::UnmetNeed> unmet = {};
  std::vector<std::string> notes = {};
  // It opens the HIP SDK's libraries by their paths, as ZLUDA's setups do.
  bool uses_sdk = false;
};

// Whether the name is that of one of ROCm's maths libraries.
bool IsRocmLibrary(const std::string& name);

// The alternatives that the folder `place.top` holds.
std::vector<Outline> OutlineFolder(const ProgramPlace& place,
                                   Binaries& binaries);

// A command by itself, with the plug-ins that it is known to open and the GPU
// code that lies beside it.
Outline OutlineCommand(const Path& command, const Variables& variables,
                       Binaries& binaries);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_OUTLINE_H_
