// Writing and checking the trees of a root. Each tree's manifest is
// kept beside the state, so all but a download works offline.

#ifndef GFXDEPOT_AGENT_ROOT_TREES_H_
#define GFXDEPOT_AGENT_ROOT_TREES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/root/root.h"
#include "artifact/cut.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"

namespace gfxdepot::agent {

// kNotFound or kDataLoss unless the root has an intact copy.
absl::StatusOr<artifact::Manifest> ReadManifest(const Root& root,
                                                const std::string& id);

absl::Status KeepManifest(const Root& root, const artifact::Manifest& manifest);

// What `tree` should hold.
absl::StatusOr<artifact::Cut> CutOf(const artifact::Manifest& manifest,
                                    const v1::StoredTree& tree);
absl::StatusOr<artifact::Cut> CutOf(const Root& root,
                                    const v1::StoredTree& tree);

// Changes when anything at or beneath `entries` of `folder` is written, added
// or removed. It reads no content.
std::string FilesStamp(const Path& folder,
                       absl::Span<const std::string> entries);
std::string FilesStamp(const Root& root, const v1::StoredTree& tree);

// Whether the tree is whole, readable by all, and has not been touched since.
bool Untouched(LockedRoot& locked, const v1::StoredTree& tree);

// Release 0.1.0 kept an archive's private modes.
bool ReadableByAll(const FileInfo& info);

// Rehashes. One line for each damaged or foreign file: "lib/x.so is missing".
absl::StatusOr<std::vector<std::string>> FindDamage(const artifact::Cut& cut,
                                                    const Path& folder);

// What its files take now.
uint64_t DiskSizeOf(const Path& folder);

struct StageOptions {
  // A download that would leave less than this on the disk does not start.
  uint64_t min_free_bytes = 0;
  artifact::Progress progress = {};
};

// Makes the tree whole and durable: writes, resumes or repairs it, copying
// what the root's other trees hold. kResourceExhausted for too little space.
absl::Status StageTree(LockedRoot& locked, const v1::StoredTree& tree,
                       const artifact::Manifest& manifest,
                       artifact::PieceSource& source,
                       const StageOptions& options, uint64_t& downloaded_bytes);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_TREES_H_
