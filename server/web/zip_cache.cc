#include "server/web/zip_cache.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "base/status.h"

namespace gfxdepot::server::web {
namespace {

// Each takes a descriptor.
constexpr size_t kMaxEntries = 256;

absl::StatusOr<std::string> TagOf(const File& file, uint64_t size) {
  constexpr uint64_t kBlockSize = 1 << 20;
  std::string digests;
  std::string block;
  for (uint64_t offset = 0; offset < size; offset += block.size()) {
    block.resize(std::min(kBlockSize, size - offset));
    RETURN_IF_ERROR(file.ReadAt(offset, block.data(), block.size()));
    digests += Digest::Of(block).bytes();
  }
  return Digest::Of(digests).hex();
}

}  // namespace

absl::StatusOr<ZipCache::Zip> ZipCache::Get(const std::string& key,
                                            Build build) {
  {
    const absl::MutexLock lock(&mutex_);
    if (downloads_ == kMaxDownloads) {
      return WithReason(absl::UnavailableError(absl::StrCat(
                            "the server is at its limit of ", kMaxDownloads,
                            " downloads at once; try again in a minute")),
                        "TOO_MANY_DOWNLOADS");
    }
    ++downloads_;
  }
  const std::shared_ptr<void> place(nullptr, [this](void*) {
    const absl::MutexLock lock(&mutex_);
    --downloads_;
  });
  ASSIGN_OR_RETURN(Zip zip, FindOrBuild(key, build));
  // Whoever holds the file also holds the place.
  const auto both = std::make_shared<std::pair<Zip, std::shared_ptr<void>>>(
      std::move(zip), place);
  return Zip{{both, both->first.file.get()}, both->first.tag};
}

absl::StatusOr<ZipCache::Zip> ZipCache::FindOrBuild(const std::string& key,
                                                    Build build) {
  const absl::MutexLock lock(&mutex_);
  while (true) {
    const auto kept = std::ranges::find(entries_, key, &Entry::key);
    if (kept != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, kept);
      return kept->zip;
    }
    if (building_.size() < kMaxBuilds && building_.insert(key).second) break;
    build_ended_.Wait(&mutex_);
  }
  mutex_.Unlock();
  const absl::StatusOr<Entry> entry = Make(key, build);
  mutex_.Lock();
  building_.erase(key);
  build_ended_.SignalAll();
  if (!entry.ok()) return entry.status();
  Keep(*entry);
  return entry->zip;
}

absl::StatusOr<ZipCache::Entry> ZipCache::Make(const std::string& key,
                                               Build build) const {
  RETURN_IF_ERROR(MakeFolders(folder_));
  ASSIGN_OR_RETURN(const TempFolder draft, TempFolder::CreateIn(folder_));
  const Path path = draft.path() / "cut.zip";
  RETURN_IF_ERROR(build(path));
  ASSIGN_OR_RETURN(File file, File::Open(path, OpenMode::kRead));
  ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  ASSIGN_OR_RETURN(std::string tag, TagOf(file, size));
  return Entry{
      key, size, {std::make_shared<File>(std::move(file)), std::move(tag)}};
}

void ZipCache::Keep(Entry entry) {
  if (entry.size > capacity_) return;
  size_ += entry.size;
  entries_.push_front(std::move(entry));
  while (size_ > capacity_ || entries_.size() > kMaxEntries) {
    size_ -= entries_.back().size;
    entries_.pop_back();
  }
}

}  // namespace gfxdepot::server::web
