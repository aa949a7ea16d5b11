// Which of an artifact's files belong together as one library.

#ifndef GFXDEPOT_ARTIFACT_INGEST_SUMMARY_PARTS_H_
#define GFXDEPOT_ARTIFACT_INGEST_SUMMARY_PARTS_H_

#include <string>
#include <vector>

#include "artifact/ingest/summary/pack.h"
#include "artifact/ingest/summary/problems.h"
#include "artifact/paths.h"
#include "artifact/requirement.h"

namespace gfxdepot::artifact {

struct Parts {
  std::string name;
  // Either may be null.
  const v1::FileEntry* binary = nullptr;
  const Pack* pack = nullptr;
  // Those of the binary, wherever its code is kept.
  std::vector<Requirement> requirements = {};
};

// The shared libraries and packs that have to do with a GPU; failing those, the
// programs with device code; failing those, the loose code objects as one.
std::vector<Parts> FindParts(const Files& files, const std::vector<Pack>& packs,
                             Problems& problems);

// One requirement for each of the file's bundles that has AMD GPU code.
std::vector<Requirement> BundlesOf(const v1::FileEntry& file);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SUMMARY_PARTS_H_
