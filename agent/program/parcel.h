// What of one build a program takes.

#ifndef GFXDEPOT_AGENT_PROGRAM_PARCEL_H_
#define GFXDEPOT_AGENT_PROGRAM_PARCEL_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/program/program_folder.h"
#include "artifact/manifest.h"

namespace gfxdepot::agent {

struct Parcel {
  // With only the libraries that are taken, at the paths that they get.
  v1::ArtifactSummary artifact;
  // Those of artifact/library_unit.h.
  std::vector<std::string> units = {};
  // The rest is known only from the manifest. The names that its binaries go
  // by, and what they link that nothing has.
  std::set<std::string> supplies = {};
  std::vector<policy::UnmetNeed> unmet = {};
  // The libraries whose kernels have one index for all processors.
  std::set<std::string> merged = {};
};

struct Wishes {
  // Libraries to add if the program lacks them, although it does not link them.
  std::set<std::string> named = {};
  // Those that an earlier build of this name has put into the folder.
  std::set<std::string> placed = {};
  // So is a build's only library.
  bool takes_sole_library = false;
};

// It takes each library that the program has, needs or wishes for, and what
// those need in turn. `manifest` may be null. kNotFound if that is nothing, and
// kFailedPrecondition if it does not suit the program.
absl::StatusOr<Parcel> PackParcel(const v1::ArtifactSummary& artifact,
                                  const artifact::Manifest* manifest,
                                  const ProgramFolder& program,
                                  const Wishes& wishes);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_PARCEL_H_
