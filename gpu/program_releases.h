// What is known of the releases of the programs that a zip can be laid out for:
// data/program_releases.tsv, which explains the fields and names the sources.

#ifndef GFXDEPOT_GPU_PROGRAM_RELEASES_H_
#define GFXDEPOT_GPU_PROGRAM_RELEASES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace gfxdepot::gpu {

// A run of releases that are alike. What does not apply is empty.
struct ProgramRelease {
  // "Ollama 0.5.8 to 0.24.0", "Ollama 0.31.2 and later", "HIP SDK".
  std::string Label() const;
  // Whether it would load a library of that name from its folder.
  bool Loads(absl::string_view library) const;

  std::string title;
  std::string os;
  std::string first;
  std::string last;
  std::string rocm_version;
  std::string home;
  std::string folder;
  std::vector<std::string> needs;
  std::vector<std::string> takes;
  std::vector<std::string> ships;
  std::string engine;
  std::vector<std::string> engine_targets;
  // "NAME=value".
  std::string integrated_setting;
};

// The newest first. `program` is "ollama" or "hip-sdk"; any other has none.
std::vector<ProgramRelease> ReleasesOf(absl::string_view program,
                                       absl::string_view os);

// The newest releases that have a place for a library built for that major
// version of HIP, as one run. If none has that HIP, those that come closest.
// Nothing for a program or a system that is not known.
std::optional<ProgramRelease> ReleasesForHip(absl::string_view program,
                                             absl::string_view os,
                                             int hip_major);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_PROGRAM_RELEASES_H_
