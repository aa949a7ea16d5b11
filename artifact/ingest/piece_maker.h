#ifndef GFXDEPOT_ARTIFACT_INGEST_PIECE_MAKER_H_
#define GFXDEPOT_ARTIFACT_INGEST_PIECE_MAKER_H_

#include "absl/status/status.h"
#include "artifact/formats/bytes.h"
#include "artifact/ingest/distinct_sink.h"
#include "base/worker_pool.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// Gives a file's entry its facts and its pieces, and the sink each
// piece. Thread-safe. An entry is filled in until Wait returns.
class PieceMaker {
 public:
  explicit PieceMaker(DistinctSink& sink);

  absl::Status Describe(absl::string_view content, v1::FileEntry& entry);
  absl::Status Describe(Bytes& bytes, v1::FileEntry& entry);

  absl::Status Wait() { return workers_.Wait(); }

 private:
  class Framer;

  absl::Status AddFacts(Bytes& bytes, v1::FileEntry& entry);
  absl::Status Store(absl::string_view content, v1::FilePiece& piece);

  DistinctSink& sink_;
  WorkerPool workers_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_PIECE_MAKER_H_
