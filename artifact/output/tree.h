// A cut as files on disk.

#ifndef GFXDEPOT_ARTIFACT_OUTPUT_TREE_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_TREE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/cut.h"
#include "artifact/pieces.h"
#include "os/file.h"

namespace gfxdepot::artifact {

// A folder that was written from `cut`. It may be damaged, or gone.
struct LocalTree {
  Cut cut;
  Path folder;
};

struct TreeOptions {
  // Pieces that these hold intact are copied, not fetched.
  std::vector<LocalTree> reuse = {};
  // The folder is the cut's alone, so whatever else it holds is removed.
  // Otherwise other files stay, and it is an error (kFailedPrecondition) to
  // find a folder where the cut has none, or the reverse.
  bool exclusive = false;
  // Counts the unpacked bytes of the pieces that are fetched.
  Progress progress = {};
};

struct TreeStats {
  // Compressed bytes that the source gave.
  uint64_t downloaded_bytes = 0;
  // Unpacked bytes that were in the folder already, or in a reused tree.
  uint64_t reused_bytes = 0;
};

// Makes `folder` hold the cut, creating it if need be, and syncs it to disk.
// All users can read what it makes, whatever the umask.
// What is already right there is kept, so a second call resumes or repairs.
// An existing file is replaced, never written to, and no link is followed.
// Calls Fetch at most once, and not at all if no piece is missing. kDataLoss
// for a damaged piece, none of which is written. After a failure files may have
// their full size and lack content.
absl::StatusOr<TreeStats> WriteTree(const Cut& cut, PieceSource& source,
                                    const Path& folder,
                                    const TreeOptions& options = {});

struct Damage {
  // As in the cut.
  std::string path;
  // "is missing", "has other content", "has another mode", ...
  std::string what;
};

// Rehashes the tree. Empty if all is right; other files are not looked at.
absl::StatusOr<std::vector<Damage>> VerifyTree(const Cut& cut,
                                               const Path& folder);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_TREE_H_
