// Working room for transfers: threads, buffers and temporary files.

#ifndef GFXDEPOT_ARTIFACT_SCRATCH_H_
#define GFXDEPOT_ARTIFACT_SCRATCH_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "artifact/pieces.h"
#include "os/file.h"

namespace gfxdepot::artifact {

// One thread for each core, up to a number that keeps their buffers small.
int WorkerCount();

// An empty file with no name, so that no crash can leave it behind.
absl::StatusOr<File> OpenScratchFile();

// A temporary folder beside `file`, so that a draft can be renamed to it.
absl::StatusOr<TempFolder> DraftFolderFor(const Path& file);

// Adds to a failure of such a file how to put it elsewhere.
absl::Status ScratchError(const absl::Status& status);

// Keeps pieces, compressed, in a temporary file that has no name and so leaves
// nothing behind. It joins Ingest to WriteTree where there is no server.
// Thread-safe.
class PieceSpool final : public PieceSink, public PieceSource {
 public:
  static absl::StatusOr<std::unique_ptr<PieceSpool>> Create();

  explicit PieceSpool(File file) : file_(std::move(file)) {}

  absl::Status Put(const Digest& digest, absl::string_view content) override;
  // kNotFound for a piece that was never put.
  absl::Status Fetch(absl::Span<const Digest> digests, Take take) override;

 private:
  struct Place {
    uint64_t offset;
    size_t size;
  };

  const File file_;
  absl::Mutex mutex_;
  uint64_t end_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<Digest, Place> places_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_SCRATCH_H_
