// Which of an artifact's shared libraries must load, and what those link. Pure.
//
// Programs link what has GPU code, ROCm's own libraries, and the versioned ones
// beside those. Any other is a plug-in, unless one of these links it.

#ifndef GFXDEPOT_ARTIFACT_LINKAGE_H_
#define GFXDEPOT_ARTIFACT_LINKAGE_H_

#include <map>
#include <string>
#include <vector>

#include "artifact/paths.h"
#include "proto/manifest.pb.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

class Linkage {
 public:
  // Both must outlive it. Of `summary` it reads the system and the libraries.
  Linkage(const Files& files, const v1::ArtifactSummary& summary);

  // Those that must load. None links one of the first `root_count`, unless they
  // link each other, and the rest load with those.
  const std::vector<const v1::FileEntry*>& essential() const {
    return essential_;
  }
  size_t root_count() const { return root_count_; }

  // Without those that can load only into their own kind of program, such as
  // Python's extensions, unless they have GPU code.
  const std::vector<const v1::FileEntry*>& optional() const {
    return optional_;
  }

  struct Supply {
    // Where the loader must look.
    std::string folder;
    const v1::FileEntry* file;
  };
  // What the artifact has for a binary that links that name; the nearest of
  // several. Null if it has nothing.
  const Supply* Find(const std::string& name, absl::string_view path) const;

 private:
  std::string Key(absl::string_view name) const;
  // One file for each library that a loader may be asked for.
  std::vector<const v1::FileEntry*> Survey(const Files& files,
                                           const FileIndex& index);
  std::vector<const v1::FileEntry*> Reach(
      std::vector<const v1::FileEntry*> from) const;
  void Order(const std::vector<const v1::FileEntry*>& seeds);

  const v1::ArtifactSummary& summary_;
  std::multimap<std::string, Supply> supplies_;
  std::vector<const v1::FileEntry*> essential_;
  size_t root_count_ = 0;
  std::vector<const v1::FileEntry*> optional_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_LINKAGE_H_
