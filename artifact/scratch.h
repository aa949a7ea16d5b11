// Working room for transfers: threads, buffers and temporary files.

#ifndef GFXDEPOT_ARTIFACT_SCRATCH_H_
#define GFXDEPOT_ARTIFACT_SCRATCH_H_

#include "absl/status/statusor.h"
#include "os/file.h"

namespace gfxdepot::artifact {

// One thread for each core, up to a number that keeps their buffers small.
int WorkerCount();

// This thread's own kMaxPieceSize bytes.
char* PieceBuffer();

// An empty file with no name, so that no crash can leave it behind.
absl::StatusOr<File> OpenScratchFile();

// A temporary folder beside `file`, so that a draft can be renamed to it.
absl::StatusOr<TempFolder> DraftFolderFor(const Path& file);

// Adds to a failure of such a file how to put it elsewhere.
absl::Status ScratchError(const absl::Status& status);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_SCRATCH_H_
