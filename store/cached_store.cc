#include <zlib.h>

#include <algorithm>
#include <future>
#include <list>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "base/compression.h"
#include "base/status.h"
#include "re2/re2.h"
#include "store/layout.h"
#include "store/open.h"

namespace gfxdepot::store {
namespace {

constexpr size_t kChecksumSize = 8;
// A larger manifest is served, but not kept.
constexpr size_t kMaxContentSize = size_t{64} << 20;

std::string Checksum(absl::string_view frame) {
  return absl::StrFormat(
      "%08x",
      crc32_z(0, reinterpret_cast<const Bytef*>(frame.data()), frame.size()));
}

std::string CopyName(const Key& key) {
  return absl::StrCat(KindName(key.kind), "-",
                      Path(key.Name()).filename().string());
}

// Files of bounded total size; the one used longest ago goes first. Each ends
// in a checksum, so none needs to be synced. Thread-safe.
class Copies {
 public:
  Copies(Path folder, uint64_t limit)
      : folder_(std::move(folder)), limit_(limit) {}

  // Takes over the files of an earlier run, and leaves any others alone.
  absl::Status Load() {
    RETURN_IF_ERROR(MakeFolders(folder_, FileAccess::kPrivate));
    ASSIGN_OR_RETURN(const auto names, ListFolder(folder_));
    const RE2 ours(R"((pieces|manifests)-[0-9a-f]{64}(\.\d+)?)");
    std::vector<std::tuple<absl::Time, std::string, uint64_t>> found;
    for (const std::string& name : names) {
      if (!RE2::FullMatch(name, ours)) continue;
      const absl::StatusOr<FileInfo> info = ExamineTarget(folder_ / name);
      if (info.ok()) found.emplace_back(info->modified, name, info->size);
    }
    std::ranges::sort(found);
    for (const auto& [time, name, size] : found) Admit(name, size);
    return absl::OkStatus();
  }

  std::optional<std::string> Read(const std::string& name) {
    if (!Touch(name)) return std::nullopt;
    absl::StatusOr<std::string> copy = ReadFile(folder_ / name);
    if (copy.ok() && copy->size() >= kChecksumSize) {
      const std::string checksum = copy->substr(copy->size() - kChecksumSize);
      copy->resize(copy->size() - kChecksumSize);
      if (checksum == Checksum(*copy)) return *std::move(copy);
    }
    Remove(name);
    return std::nullopt;
  }

  // Only one thread at a time may read or write a name.
  void Write(const std::string& name, absl::string_view frame) {
    const uint64_t size = frame.size() + kChecksumSize;
    if (size > limit_) return;
    // Opened first: if it is evicted while being written, it is really gone.
    const auto file = File::Open(folder_ / name, OpenMode::kOverwrite);
    if (!file.ok()) return;
    Admit(name, size);
    if (!file->WriteAt(0, frame).ok() ||
        !file->WriteAt(frame.size(), Checksum(frame)).ok()) {
      Remove(name);
    }
  }

  void Remove(const std::string& name) {
    const absl::MutexLock lock(&mutex_);
    const auto known = by_name_.find(name);
    if (known != by_name_.end()) Evict(known->second);
  }

 private:
  struct Copy {
    std::string name;
    uint64_t size;
  };

  bool Touch(const std::string& name) {
    const absl::MutexLock lock(&mutex_);
    const auto known = by_name_.find(name);
    if (known == by_name_.end()) return false;
    by_use_.splice(by_use_.end(), by_use_, known->second);
    return true;
  }

  void Admit(const std::string& name, uint64_t size) {
    const absl::MutexLock lock(&mutex_);
    by_name_[name] = by_use_.insert(by_use_.end(), {name, size});
    size_ += size;
    while (size_ > limit_) Evict(by_use_.begin());
  }

  void Evict(std::list<Copy>::iterator copy)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    RemoveFile(folder_ / copy->name).IgnoreError();
    size_ -= copy->size;
    by_name_.erase(copy->name);
    by_use_.erase(copy);
  }

  const Path folder_;
  const uint64_t limit_;
  absl::Mutex mutex_;
  uint64_t size_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<Copy> by_use_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::list<Copy>::iterator> by_name_
      ABSL_GUARDED_BY(mutex_);
};

class CachedStore : public Store {
 public:
  CachedStore(std::unique_ptr<Store> origin, const Path& folder, uint64_t limit)
      : origin_(std::move(origin)), copies_(folder, limit) {}

  absl::Status Prepare() { return copies_.Load(); }

  absl::StatusOr<std::string> Get(const Key& key) override {
    const std::string name = CopyName(key);
    std::promise<Frame> promise;
    mutex_.Lock();
    const auto [read, first] = reads_.try_emplace(name, promise.get_future());
    const std::shared_future<Frame> result = read->second;
    mutex_.Unlock();
    if (first) {
      Frame frame = Read(key, name);
      mutex_.Lock();
      reads_.erase(name);
      mutex_.Unlock();
      promise.set_value(std::move(frame));
    }
    return result.get();
  }

  absl::StatusOr<std::vector<Key>> Delete(absl::Span<const Key> keys) override {
    Uncache(keys);
    return origin_->Delete(keys);
  }

  void Uncache(absl::Span<const Key> keys) override {
    for (const Key& key : keys) copies_.Remove(CopyName(key));
  }

  absl::Status Put(absl::Span<const Blob> blobs) override {
    return origin_->Put(blobs);
  }
  absl::StatusOr<std::vector<Key>> Missing(
      absl::Span<const Key> keys) override {
    return origin_->Missing(keys);
  }
  absl::Status List(BlobKind kind, const Visitor& visit) override {
    return origin_->List(kind, visit);
  }
  absl::StatusOr<std::string> Owner() override { return origin_->Owner(); }
  absl::Status SetOwner(const std::string& id) override {
    return origin_->SetOwner(id);
  }
  absl::Status Check() override { return origin_->Check(); }
  absl::Status RemoveDrafts(absl::Time cutoff) override {
    return origin_->RemoveDrafts(cutoff);
  }
  Store& ForUpkeep() override { return origin_->ForUpkeep(); }
  void StopWaiting() override { origin_->StopWaiting(); }

 private:
  using Frame = absl::StatusOr<std::string>;

  Frame Read(const Key& key, const std::string& name) {
    if (auto copy = copies_.Read(name)) return *std::move(copy);
    ASSIGN_OR_RETURN(std::string frame, origin_->Get(key));
    std::string buffer;
    if (DecompressVerified(frame, key.digest, kMaxContentSize, buffer).ok()) {
      copies_.Write(name, frame);
    }
    return frame;
  }

  const std::unique_ptr<Store> origin_;
  Copies copies_;
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_future<Frame>> reads_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> WithCache(std::unique_ptr<Store> origin,
                                                 const Path& folder,
                                                 uint64_t limit) {
  auto store = std::make_unique<CachedStore>(std::move(origin), folder, limit);
  RETURN_IF_ERROR(store->Prepare());
  return store;
}

}  // namespace gfxdepot::store
