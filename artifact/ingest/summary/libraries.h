// Which of an artifact's files belong together as one library, and where that
// works: on a target for which each of its requirements has code.

#ifndef GFXDEPOT_ARTIFACT_INGEST_SUMMARY_LIBRARIES_H_
#define GFXDEPOT_ARTIFACT_INGEST_SUMMARY_LIBRARIES_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "artifact/ingest/summary/pack.h"
#include "artifact/ingest/summary/problems.h"
#include "artifact/paths.h"
#include "artifact/requirement.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

struct Parts {
  std::string name;
  // Either may be null.
  const v1::FileEntry* binary = nullptr;
  const Pack* pack = nullptr;
  // Those of the binary, wherever its code is kept.
  std::vector<Requirement> requirements = {};
  bool in_kpack = false;
};

// The shared libraries and packs that have to do with a GPU; failing those, the
// programs with device code; failing those, the loose code objects as one.
std::vector<Parts> FindParts(const Files& files, const std::vector<Pack>& packs,
                             Problems& problems);

// One requirement for each of the file's bundles that has AMD GPU code.
std::vector<Requirement> BundlesOf(const v1::FileEntry& file);

// The libraries that have device code or a Tensile pack, each with the targets
// for which it is complete. There may be none of those.
std::vector<v1::Library> FindLibraries(const Files& files,
                                       const FileIndex& index,
                                       const Generics& generics,
                                       Problems& problems);

// The widest targets within `scope` for which every requirement has sound code:
// gfx90a if it can be, and otherwise perhaps gfx90a:xnack-. Sizes are not set.
std::vector<v1::TargetCode> CompleteTargets(
    const gpu::Target& scope, absl::Span<const Requirement* const> requirements,
    const Generics& generics);

// Adds `part`'s counts and size to `total`, and raises its versions.
void Accumulate(const v1::TargetCode& part, v1::TargetCode& total);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SUMMARY_LIBRARIES_H_
