#ifndef GFXDEPOT_ARTIFACT_INGEST_COLLECTOR_H_
#define GFXDEPOT_ARTIFACT_INGEST_COLLECTOR_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "artifact/ingest/archive.h"
#include "artifact/ingest/entry_list.h"
#include "artifact/ingest/piece_maker.h"
#include "artifact/ingest/screen.h"
#include "artifact/paths.h"
#include "artifact/pieces.h"
#include "base/worker_pool.h"

namespace gfxdepot::artifact {

// Turns an archive's members into a manifest's entries. The caller's thread
// only unpacks; others scan, split, hash and feed the sink. A small file goes
// through memory, a large one through a nameless temporary file. Each is
// searched for secrets to its end before the sink gets any of it.
class Collector {
 public:
  Collector(DistinctSink& sink, const Screen& screen);

  // Blocks while the other threads are behind, and returns their failures too.
  absl::Status Add(const Member& member);

  // Whether a library or device code, sound or not, is among the members so
  // far.
  absl::StatusOr<bool> HoldsCode();

  // Waits for the work, and gives up the entries, settled.
  absl::StatusOr<EntryList> Finish();

 private:
  absl::Status AddFile(const Member& member, v1::FileEntry& entry);
  absl::Status ProcessSmall(absl::string_view content, v1::FileEntry& entry);
  absl::Status ProcessLarge(const File& file, v1::FileEntry& entry);
  bool PutsOff(const File& spooled, const v1::FileEntry& entry);
  // Whether the file's content may go on to the sink.
  absl::StatusOr<bool> Admit(Bytes& content, const std::string& path);

  const Screen& screen_;
  EntryList entries_;
  // Files that wait until the archive's decoder has given back its memory.
  std::vector<WorkerPool::Task> put_off_;
  uint64_t put_off_size_ = 0;

  absl::Mutex mutex_;
  SecretsByPath secrets_ ABSL_GUARDED_BY(mutex_);

  // File tasks submit piece tasks, so the files' pool must end first.
  PieceMaker piece_maker_;
  WorkerPool file_workers_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_COLLECTOR_H_
