#ifndef GFXDEPOT_ARTIFACT_INGEST_COLLECTOR_H_
#define GFXDEPOT_ARTIFACT_INGEST_COLLECTOR_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "artifact/ingest/archive.h"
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
  Collector(PieceSink& sink, const Screen& screen);

  // Blocks while the other threads are behind, and returns their failures too.
  absl::Status Add(const Member& member);

  // Waits for the work. The entries are sorted, with all their folders.
  absl::StatusOr<Files> Finish();

  // What Finish has left out, by path.
  std::vector<v1::Problem> Omissions() const;

  // The sink's first failure, which says nothing about the upload's content.
  absl::Status sink_status();

 private:
  absl::StatusOr<v1::FileEntry*> NewEntry(const std::string& path,
                                          v1::FileEntry::Kind kind);
  absl::Status AddFile(const Member& member, v1::FileEntry& entry);
  absl::Status LeaveOutVersionControl(const Member& member,
                                      const std::string& folder);
  // Whether the file's content may go on to the sink.
  absl::StatusOr<bool> Admit(Bytes& content, const std::string& path);
  bool IsLeftOut(absl::string_view path) const;
  bool LeadsToOmission(const v1::FileEntry& link) const;
  absl::Status FillHardLinks();
  void RemoveOmissions();
  absl::Status ProcessSmall(absl::string_view content, v1::FileEntry& entry);
  absl::Status ProcessLarge(const std::shared_ptr<const File>& file,
                            v1::FileEntry& entry);
  absl::Status Store(absl::string_view content, v1::FilePiece& piece);

  PieceSink& sink_;
  const Screen& screen_;
  // Entries and their pieces keep their addresses while tasks fill them in.
  absl::btree_map<std::string, std::unique_ptr<v1::FileEntry>> entries_;
  // From a hard link's path to that of the entry which has its content.
  absl::flat_hash_map<std::string, std::string> hard_links_;
  std::map<std::string, Omission, std::less<>> left_out_;

  absl::Mutex mutex_;
  absl::flat_hash_set<Digest> stored_ ABSL_GUARDED_BY(mutex_);
  // The files that hold a secret, allowed or not.
  absl::flat_hash_map<std::string, Omission> secrets_ ABSL_GUARDED_BY(mutex_);
  absl::Status sink_status_ ABSL_GUARDED_BY(mutex_);

  // File tasks submit piece tasks, so the files' pool must end first.
  WorkerPool piece_workers_;
  WorkerPool file_workers_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_COLLECTOR_H_
