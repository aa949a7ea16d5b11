// Tensile packs: finding them among an artifact's files, and what each is
// complete for.

#ifndef GFXDEPOT_ARTIFACT_INGEST_SUMMARY_PACK_H_
#define GFXDEPOT_ARTIFACT_INGEST_SUMMARY_PACK_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "artifact/ingest/summary/problems.h"
#include "artifact/paths.h"
#include "artifact/requirement.h"
#include "gpu/target.h"

namespace gfxdepot::artifact {

struct Pack {
  // The folder that Tensile is pointed at.
  std::string root;
  // The files and links in `root` and in its subfolders that are named for a
  // target, by folder.
  std::map<std::string, std::vector<const v1::FileEntry*>> folders = {};
};

std::vector<Pack> FindPacks(const Files& files);

// "rocblas", "hipblaslt", or one of `libraries` if a folder above the pack has
// that name.
std::string LibraryOfPack(const Pack& pack,
                          const std::set<std::string>& libraries);

// The files that Tensile loads on devices of `scope`; none is missing.
struct KernelSet {
  gpu::Target scope;
  std::vector<Requirement> requirements = {};
  uint64_t size = 0;
};

struct PackContent {
  std::vector<KernelSet> complete;
  // Every processor that a file is named for. One that is not complete has a
  // problem.
  std::set<gpu::Processor> named;
};

PackContent CheckPack(const Pack& pack, const std::string& library,
                      const FileIndex& index, Problems& problems);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SUMMARY_PACK_H_
