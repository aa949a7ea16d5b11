#ifndef GFXDEPOT_ARTIFACT_INGEST_DISTINCT_SINK_H_
#define GFXDEPOT_ARTIFACT_INGEST_DISTINCT_SINK_H_

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "artifact/pieces.h"

namespace gfxdepot::artifact {

// Passes each piece on once, however many files and archives hold it.
// Thread-safe.
class DistinctSink {
 public:
  explicit DistinctSink(PieceSink& sink) : sink_(sink) {}

  absl::Status Put(const Digest& digest, absl::string_view content) {
    if (const absl::MutexLock lock(&mutex_); !stored_.insert(digest).second) {
      return absl::OkStatus();
    }
    absl::Status status = sink_.Put(digest, content);
    const absl::MutexLock lock(&mutex_);
    status_.Update(status);
    return status;
  }

  // The sink's first failure, which says nothing about the upload's content.
  absl::Status status() {
    const absl::MutexLock lock(&mutex_);
    return status_;
  }

 private:
  PieceSink& sink_;
  absl::Mutex mutex_;
  absl::flat_hash_set<Digest> stored_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_DISTINCT_SINK_H_
