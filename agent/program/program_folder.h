// A program's own copy of ROCm: where it is, and what may be put into it.

#ifndef GFXDEPOT_AGENT_PROGRAM_PROGRAM_FOLDER_H_
#define GFXDEPOT_AGENT_PROGRAM_PROGRAM_FOLDER_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/ingest/installed.h"
#include "os/file.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::agent {

// The nearest folder, at or beneath `top`, that holds ROCm libraries.
// kInvalidArgument if there is none, or more than one.
absl::StatusOr<Path> FindProgramFolder(const Path& top);

struct ProgramFolder {
  static absl::StatusOr<ProgramFolder> Examine(const Path& folder);

  // The host's GPUs, with the OS and the HIP that the program uses.
  v1::Profile ProfileOn(v1::Profile host) const;

  // Only the libraries that the folder has, at the paths that they take there.
  // kNotFound if that leaves none, kFailedPrecondition for a mismatch.
  absl::StatusOr<v1::ArtifactSummary> Adapt(
      const v1::ArtifactSummary& artifact) const;

  Path path;
  // By name. Never empty.
  std::map<std::string, artifact::InstalledLibrary> libraries;
  std::string os;
  std::string cpu;
  uint32_t hip_major = 0;
  // "6.2". Empty if the folder does not tell.
  std::string hip_version;
  // The files of the HIP and HSA runtimes that it brings along.
  std::vector<std::string> runtime_files;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_PROGRAM_FOLDER_H_
