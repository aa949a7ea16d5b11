#ifndef GFXDEPOT_ARTIFACT_INGEST_SUMMARY_LIBRARIES_H_
#define GFXDEPOT_ARTIFACT_INGEST_SUMMARY_LIBRARIES_H_

#include <vector>

#include "artifact/ingest/summary/problems.h"
#include "artifact/paths.h"
#include "artifact/requirement.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

// The libraries that have device code or a Tensile pack, each with the targets
// for which it is complete. There may be none of those.
std::vector<v1::Library> FindLibraries(const Files& files,
                                       const FileIndex& index,
                                       const Generics& generics,
                                       Problems& problems);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SUMMARY_LIBRARIES_H_
