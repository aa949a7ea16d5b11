#ifndef GFXDEPOT_ARTIFACT_INGEST_PIECE_MAKER_H_
#define GFXDEPOT_ARTIFACT_INGEST_PIECE_MAKER_H_

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "artifact/formats/bytes.h"
#include "artifact/pieces.h"
#include "base/worker_pool.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// Gives a file's entry its facts and its pieces, and the sink each distinct
// piece. Thread-safe. An entry is filled in until Wait returns.
class PieceMaker {
 public:
  explicit PieceMaker(PieceSink& sink);

  absl::Status Describe(absl::string_view content, v1::FileEntry& entry);
  absl::Status Describe(Bytes& bytes, v1::FileEntry& entry);

  absl::Status Wait() { return workers_.Wait(); }

  // The sink's first failure, which says nothing about the upload's content.
  absl::Status sink_status();

 private:
  class Framer;

  absl::Status AddFacts(Bytes& bytes, v1::FileEntry& entry);
  absl::Status Store(absl::string_view content, v1::FilePiece& piece);

  PieceSink& sink_;
  absl::Mutex mutex_;
  absl::flat_hash_set<Digest> stored_ ABSL_GUARDED_BY(mutex_);
  absl::Status sink_status_ ABSL_GUARDED_BY(mutex_);
  WorkerPool workers_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_PIECE_MAKER_H_
