#include "artifact/ingest/collector.h"

#include <algorithm>
#include <utility>

#include "artifact/formats/scan.h"
#include "artifact/ingest/member_content.h"
#include "artifact/scratch.h"
#include "base/status.h"
#include "os/this_process.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kLargestInMemory = size_t{8} << 20;
// It bounds the temporary files.
constexpr uint64_t kMostPutOff = uint64_t{2} << 30;

absl::StatusOr<File> Spool(const Member& member) {
  ASSIGN_OR_RETURN(File file, OpenScratchFile());
  RETURN_IF_ERROR(CopyContent(member, file));
  return file;
}

}  // namespace

Collector::Collector(DistinctSink& sink, const Screen& screen)
    : screen_(screen),
      entries_(screen),
      piece_maker_(sink),
      file_workers_(std::min(WorkerCount(), 6), 3) {}

absl::Status Collector::Add(const Member& member) {
  ASSIGN_OR_RETURN(v1::FileEntry* const file, entries_.Add(member));
  return file != nullptr ? AddFile(member, *file) : absl::OkStatus();
}

absl::Status Collector::AddFile(const Member& member, v1::FileEntry& entry) {
  const bool small = member.size <= kLargestInMemory;
  if (small && member.on_disk.empty()) {
    const std::shared_ptr<char[]> content(new char[member.size]);
    RETURN_IF_ERROR(ReadContent(member, content.get()));
    return file_workers_.Submit([this, content, &entry] {
      return ProcessSmall({content.get(), entry.size()}, entry);
    });
  }
  ASSIGN_OR_RETURN(File opened,
                   member.on_disk.empty()
                       ? Spool(member)
                       : File::Open(member.on_disk, OpenMode::kRead));
  const auto file = std::make_shared<const File>(std::move(opened));
  WorkerPool::Task task = [this, file, small, &entry] {
    if (!small) return ProcessLarge(*file, entry);
    const auto content = std::make_unique_for_overwrite<char[]>(entry.size());
    RETURN_IF_ERROR(file->ReadAt(0, content.get(), entry.size()));
    return ProcessSmall({content.get(), entry.size()}, entry);
  };
  if (!member.on_disk.empty() || !PutsOff(*file, entry)) {
    return file_workers_.Submit(std::move(task));
  }
  put_off_.push_back(std::move(task));
  return absl::OkStatus();
}

bool Collector::PutsOff(const File& spooled, const v1::FileEntry& entry) {
  FileBytes bytes(spooled, entry.size());
  if (entry.size() > kMostPutOff - put_off_size_ ||
      !HasCompressedBundles(bytes)) {
    return false;
  }
  put_off_size_ += entry.size();
  return true;
}

absl::StatusOr<bool> Collector::Admit(Bytes& content, const std::string& path) {
  ASSIGN_OR_RETURN(const auto secret, screen_.Search(path, content.Stream()));
  if (!secret) return true;
  const absl::MutexLock lock(&mutex_);
  secrets_.emplace(path, *secret);
  return screen_.Allows(path);
}

absl::Status Collector::ProcessSmall(absl::string_view content,
                                     v1::FileEntry& entry) {
  MemoryBytes bytes(content);
  ASSIGN_OR_RETURN(const bool admitted, Admit(bytes, entry.path()));
  return admitted ? piece_maker_.Describe(content, entry) : absl::OkStatus();
}

absl::Status Collector::ProcessLarge(const File& file, v1::FileEntry& entry) {
  FileBytes bytes(file, entry.size());
  ASSIGN_OR_RETURN(const bool admitted, Admit(bytes, entry.path()));
  return admitted ? piece_maker_.Describe(bytes, entry) : absl::OkStatus();
}

absl::StatusOr<bool> Collector::HoldsCode() {
  RETURN_IF_ERROR(file_workers_.Wait());
  return !put_off_.empty() || entries_.Any([](const v1::FileEntry& entry) {
    const v1::FileFacts& facts = entry.facts();
    return !facts.units().empty() || facts.binary().shared() ||
           facts.has_tensile() || !facts.fault().empty();
  });
}

absl::StatusOr<EntryList> Collector::Finish() {
  RETURN_IF_ERROR(file_workers_.Wait());
  if (!put_off_.empty()) TrimHeaps();
  for (WorkerPool::Task& task : put_off_) {
    RETURN_IF_ERROR(file_workers_.Submit(std::move(task)));
  }
  RETURN_IF_ERROR(file_workers_.Wait());
  RETURN_IF_ERROR(piece_maker_.Wait());
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(entries_.Settle(secrets_));
  return std::move(entries_);
}

}  // namespace gfxdepot::artifact
