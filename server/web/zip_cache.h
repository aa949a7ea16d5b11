#ifndef GFXDEPOT_SERVER_WEB_ZIP_CACHE_H_
#define GFXDEPOT_SERVER_WEB_ZIP_CACHE_H_

#include <cstdint>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "os/file.h"

namespace gfxdepot::server::web {

// The zips that were asked for last. They are open files with no name, so an
// evicted one lasts until its downloads end, and none outlasts the process.
// Thread-safe.
class ZipCache {
 public:
  static constexpr size_t kMaxBuilds = 2;
  static constexpr int kMaxDownloads = 32;

  struct Zip {
    std::shared_ptr<const File> file;
    // Stands for its bytes.
    std::string tag;
  };
  using Build = absl::FunctionRef<absl::Status(const Path& file)>;

  // Zips are built under `folder`. `capacity` is in bytes.
  ZipCache(Path folder, uint64_t capacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  // Builds it unless it is kept or being built, after waiting for its turn.
  // kUnavailable while kMaxDownloads others wait here or still hold their
  // result, which must not outlive the cache.
  absl::StatusOr<Zip> Get(const std::string& key, Build build);

 private:
  struct Entry {
    std::string key;
    uint64_t size;
    Zip zip;
  };

  absl::StatusOr<Zip> FindOrBuild(const std::string& key, Build build);
  absl::StatusOr<Entry> Make(const std::string& key, Build build) const;
  void Keep(Entry entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Path folder_;
  const uint64_t capacity_;
  absl::Mutex mutex_;
  absl::CondVar build_ended_;
  int downloads_ ABSL_GUARDED_BY(mutex_) = 0;
  std::set<std::string> building_ ABSL_GUARDED_BY(mutex_);
  // The one that was used last comes first.
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  uint64_t size_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_ZIP_CACHE_H_
