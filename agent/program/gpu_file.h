// Where a library finds its GPU code, and what that is for.

#ifndef GFXDEPOT_AGENT_PROGRAM_GPU_FILE_H_
#define GFXDEPOT_AGENT_PROGRAM_GPU_FILE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/program/program.h"

namespace gfxdepot::agent {

// Nothing if the file has no part in a GPU's work. kDataLoss if it is damaged.
absl::StatusOr<std::optional<GpuFile>> ReadGpuFile(
    const Path& file, const artifact::InstalledBinary& binary,
    const Variables& variables, artifact::InstalledCodeReader& reader);

// The variables that lead libraries to other GPU code than their own.
std::vector<std::string> CodePathVariables();

// The folder's file for a need, or empty. A wheel's has no version in its name.
Path FileForNeed(const Path& folder, const std::string& need);

// Debian's builds keep their kernels under their version: in "4.4.1/library" or
// "5/library" of `folder`, which has the library's name.
std::vector<Path> VersionedKernelsIn(const Path& folder);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_GPU_FILE_H_
