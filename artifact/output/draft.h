// The files of a zip or a tar, on disk beside it until it is written.

#ifndef GFXDEPOT_ARTIFACT_OUTPUT_DRAFT_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_DRAFT_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/cut.h"
#include "artifact/pieces.h"
#include "os/file.h"

namespace gfxdepot::artifact {

struct PackStats {
  // Compressed bytes that the source gave.
  uint64_t downloaded_bytes = 0;
  uint64_t unpacked_bytes = 0;
  // One for each library that could not be made compact.
  std::vector<std::string> notes = {};
};

class Draft {
 public:
  // Writes the cut's files and folders, and makes compact those in which it has
  // left holes (formats/compaction.h). Links are left to the archive's writer,
  // as this disk may have none.
  static absl::StatusOr<Draft> For(const Path& archive, const Cut& cut,
                                   PieceSource& source,
                                   const Progress& progress);

  Path tree() const { return folder_.path() / "tree"; }
  // Where the archive is to be written.
  Path file() const { return folder_.path() / "archive"; }

  // Gives that file the archive's name, durably.
  absl::StatusOr<PackStats> Finish() const;

 private:
  Draft(Path archive, TempFolder folder)
      : archive_(std::move(archive)), folder_(std::move(folder)) {}

  // Returns the file's size.
  absl::StatusOr<uint64_t> Compact(const CutEntry& entry);

  Path archive_;
  TempFolder folder_;
  PackStats stats_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_DRAFT_H_
