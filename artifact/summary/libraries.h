#ifndef GFXDEPOT_ARTIFACT_SUMMARY_LIBRARIES_H_
#define GFXDEPOT_ARTIFACT_SUMMARY_LIBRARIES_H_

#include <vector>

#include "artifact/paths.h"
#include "artifact/summary/problems.h"
#include "artifact/summary/requirement.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

// Library.kernels_path of a pack that lies in the artifact's top folder.
inline constexpr absl::string_view kTopFolder = ".";

// The libraries that have device code or a Tensile pack, each with the targets
// for which it is complete. There may be none of those.
std::vector<v1::Library> FindLibraries(const Files& files,
                                       const FileIndex& index,
                                       const Generics& generics,
                                       Problems& problems);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_SUMMARY_LIBRARIES_H_
