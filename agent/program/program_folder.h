// A program that is to get libraries, and the folder that they go into.

#ifndef GFXDEPOT_AGENT_PROGRAM_PROGRAM_FOLDER_H_
#define GFXDEPOT_AGENT_PROGRAM_PROGRAM_FOLDER_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/program/program.h"
#include "os/file.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::agent {

// The nearest folder, at or beneath the program's top, that holds ROCm
// libraries; or else that of its one engine. kInvalidArgument if there is none,
// or more than one.
absl::StatusOr<Path> FindProgramFolder(const ProgramPlace& place);

// Whether kernels alone would join the library's own in `folder`. Otherwise
// they take the place of its whole folder, where it would find its own first.
bool KeepsOwnKernels(const Path& folder, const std::string& library);

struct ProgramFolder {
  // With no `folder`, the libraries go into a root, and reach the program by
  // its library path.
  static absl::StatusOr<ProgramFolder> Examine(const ProgramPlace& place,
                                               const Path& folder,
                                               Variables variables,
                                               bool count_kernels);

  // The host's GPUs, with the OS and the HIP that the program uses.
  v1::Profile ProfileOn(v1::Profile host) const;

  // The first of the back ends, which share their OS and their HIP's major.
  const BackEnd& main() const { return back_ends.front(); }

  Path path;
  // Those that load from there. Never empty.
  std::vector<BackEnd> back_ends;
  // The sonames of the ROCm libraries that others would replace, by name.
  std::map<std::string, std::string> libraries = {};
  // That it starts with, but for those that would lead it to other GPU code.
  Variables variables = {};
  // The files of the HIP and HSA runtimes that it brings along.
  std::vector<std::string> runtime_files = {};
};

// kAborted, which names them, if processes have loaded GPU code from
// `folder`. They open its kernels as they go, and would get another build's.
absl::Status CheckNotRunning(const Path& folder);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_PROGRAM_FOLDER_H_
