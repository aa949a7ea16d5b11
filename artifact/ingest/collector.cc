#include "artifact/ingest/collector.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scan.h"
#include "artifact/ingest/splitter.h"
#include "artifact/limits.h"
#include "artifact/manifest.h"
#include "artifact/scratch.h"
#include "base/status.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kLargestInMemory = size_t{8} << 20;
constexpr size_t kWindowSize = 2 * kSplitLookahead;
constexpr size_t kSpoolBlock = size_t{256} << 10;

// An archive made on Windows has no modes, or lets everyone write.
uint32_t UsableMode(uint32_t mode, bool is_folder) {
  mode &= 0777;
  if (mode == 0) return is_folder ? 0755 : 0644;
  if ((mode & 0002) != 0) mode &= 0755;
  return mode | (is_folder ? 0700 : 0400);
}

absl::Status WrongSize(const Member& member) {
  return DamagedArchive(
      absl::StrCat(member.name, " does not have its stated size"));
}

absl::Status ReadExactly(const Member& member, char* out, size_t size) {
  ASSIGN_OR_RETURN(const size_t got, ReadFully(member.read, out, size));
  return got == size ? absl::OkStatus() : WrongSize(member);
}

// Reading on to the end is also what makes a reader check its checksum.
absl::Status CheckAtEnd(const Member& member) {
  char extra = 0;
  ASSIGN_OR_RETURN(const size_t got, member.read(&extra, 1));
  return got == 0 ? absl::OkStatus() : WrongSize(member);
}

absl::StatusOr<File> Spool(const Member& member) {
  ASSIGN_OR_RETURN(File file, OpenScratchFile());
  RETURN_IF_ERROR(ScratchError(file.Resize(member.size)));
  std::string block;
  for (uint64_t offset = 0; offset < member.size; offset += block.size()) {
    block.resize(std::min<uint64_t>(kSpoolBlock, member.size - offset));
    RETURN_IF_ERROR(ReadExactly(member, block.data(), block.size()));
    if (LeadingZeros(block) == block.size()) continue;
    RETURN_IF_ERROR(ScratchError(file.WriteAt(offset, block)));
  }
  RETURN_IF_ERROR(CheckAtEnd(member));
  return file;
}

absl::Status AddFacts(Bytes& bytes, v1::FileEntry& entry) {
  ASSIGN_OR_RETURN(v1::FileFacts facts,
                   ScanFile(entry.path(), bytes, Depth::kFull));
  if (facts.ByteSizeLong() > 0) *entry.mutable_facts() = std::move(facts);
  return absl::OkStatus();
}

// Adds the entry's pieces. `view` gives a range of the content, and `store`
// sees to the digest of each piece that is not zeros.
absl::Status AddPieces(
    v1::FileEntry& entry,
    absl::FunctionRef<absl::StatusOr<absl::string_view>(uint64_t, size_t)> view,
    absl::FunctionRef<absl::Status(uint64_t, v1::FilePiece&)> store) {
  uint64_t offset = 0;
  for (const uint64_t end : SpanEnds(entry)) {
    v1::FilePiece* hole = nullptr;
    while (offset < end) {
      ASSIGN_OR_RETURN(
          const absl::string_view data,
          view(offset, std::min<uint64_t>(end - offset, kSplitLookahead)));
      const Split split = NextSplit(data);
      v1::FilePiece* piece =
          split.zeros && hole != nullptr ? hole : entry.add_pieces();
      piece->set_size(piece->size() + split.size);
      hole = split.zeros ? piece : nullptr;
      if (!split.zeros) RETURN_IF_ERROR(store(offset, *piece));
      offset += split.size;
    }
  }
  return absl::OkStatus();
}

}  // namespace

Collector::Collector(PieceSink& sink, const Screen& screen)
    : sink_(sink),
      screen_(screen),
      piece_workers_(WorkerCount(), 2 * WorkerCount()),
      file_workers_(std::min(WorkerCount(), 6), 3) {}

absl::StatusOr<v1::FileEntry*> Collector::NewEntry(const std::string& path,
                                                   v1::FileEntry::Kind kind) {
  const auto add = [this](absl::string_view name, v1::FileEntry::Kind as) {
    auto entry = std::make_unique<v1::FileEntry>();
    entry->set_path(std::string(name));
    entry->set_kind(as);
    if (as == v1::FileEntry::FOLDER) entry->set_mode(UsableMode(0, true));
    return entries_.emplace(name, std::move(entry)).first->second.get();
  };
  if (const auto found = entries_.find(path); found != entries_.end()) {
    const bool was_folder = found->second->kind() == v1::FileEntry::FOLDER;
    if (was_folder && kind == v1::FileEntry::FOLDER) return found->second.get();
    return UnsafePath(path, was_folder && kind == v1::FileEntry::LINK
                                ? "is a link with entries beneath it"
                                : "is a duplicate name");
  }
  for (absl::string_view folder = FolderOf(path);
       !folder.empty() && !entries_.contains(folder);
       folder = FolderOf(folder)) {
    add(folder, v1::FileEntry::FOLDER);
  }
  RETURN_IF_ERROR(CheckTotals(entries_.size() + 1, 0, 0));
  return add(path, kind);
}

absl::Status Collector::LeaveOutVersionControl(const Member& member,
                                               const std::string& folder) {
  left_out_.emplace(folder, Omission::kVersionControl);
  if (member.kind == MemberKind::kFile && !member.link_target.empty()) {
    hard_links_[CleanPath(member.link_target).value_or("")] = folder;
  }
  // An archive need not list the folder above it, which stays.
  const std::string above(FolderOf(folder));
  return above.empty() ? absl::OkStatus()
                       : NewEntry(above, v1::FileEntry::FOLDER).status();
}

absl::Status Collector::Add(const Member& member) {
  if (const std::string folder = screen_.VersionControlOf(
          member.name, member.kind == MemberKind::kFolder);
      !folder.empty()) {
    return LeaveOutVersionControl(member, folder);
  }
  ASSIGN_OR_RETURN(const std::string path, CleanPath(member.name));
  if (member.kind == MemberKind::kSpecial) {
    return UnsafePath(path, "is a device file, a pipe or a socket");
  }
  if (member.kind == MemberKind::kFolder) {
    if (path.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(auto* folder, NewEntry(path, v1::FileEntry::FOLDER));
    folder->set_mode(UsableMode(member.mode, true));
    return absl::OkStatus();
  }
  if (path.empty()) return UnsafePath(member.name, "is a file with no name");
  if (member.kind == MemberKind::kLink) {
    ASSIGN_OR_RETURN(auto* link, NewEntry(path, v1::FileEntry::LINK));
    link->set_link_target(member.link_target.substr(0, kMaxPathSize + 1));
    return absl::OkStatus();
  }
  if ((member.mode & 06000) != 0) {
    return UnsafePath(path, "has the setuid or setgid bit");
  }
  ASSIGN_OR_RETURN(auto* file, NewEntry(path, v1::FileEntry::FILE));
  file->set_mode(UsableMode(member.mode, false));
  ASSIGN_OR_RETURN(const std::string other, CleanPath(member.link_target));
  if (member.kind == MemberKind::kHardLink) {
    hard_links_[path] = other;
    return absl::OkStatus();
  }
  if (!other.empty()) hard_links_[other] = path;
  file->set_size(member.size);
  return AddFile(member, *file);
}

absl::Status Collector::AddFile(const Member& member, v1::FileEntry& entry) {
  const bool small = member.size <= kLargestInMemory;
  if (small && member.on_disk.empty()) {
    const std::shared_ptr<char[]> content(new char[member.size]);
    RETURN_IF_ERROR(ReadExactly(member, content.get(), member.size));
    RETURN_IF_ERROR(CheckAtEnd(member));
    return file_workers_.Submit([this, content, &entry] {
      return ProcessSmall({content.get(), entry.size()}, entry);
    });
  }
  ASSIGN_OR_RETURN(File opened,
                   member.on_disk.empty()
                       ? Spool(member)
                       : File::Open(member.on_disk, OpenMode::kRead));
  const auto file = std::make_shared<const File>(std::move(opened));
  return file_workers_.Submit([this, file, small, &entry] {
    if (!small) return ProcessLarge(file, entry);
    const auto content = std::make_unique_for_overwrite<char[]>(entry.size());
    RETURN_IF_ERROR(file->ReadAt(0, content.get(), entry.size()));
    return ProcessSmall({content.get(), entry.size()}, entry);
  });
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
  if (!admitted) return absl::OkStatus();
  RETURN_IF_ERROR(AddFacts(bytes, entry));
  return AddPieces(
      entry,
      [&](uint64_t offset, size_t size) -> absl::StatusOr<absl::string_view> {
        return content.substr(offset, size);
      },
      [&](uint64_t offset, v1::FilePiece& piece) {
        return Store(content.substr(offset, piece.size()), piece);
      });
}

absl::Status Collector::ProcessLarge(const std::shared_ptr<const File>& file,
                                     v1::FileEntry& entry) {
  FileBytes bytes(*file, entry.size());
  ASSIGN_OR_RETURN(const bool admitted, Admit(bytes, entry.path()));
  if (!admitted) return absl::OkStatus();
  RETURN_IF_ERROR(AddFacts(bytes, entry));
  const auto window = std::make_unique_for_overwrite<char[]>(kWindowSize);
  uint64_t start = 0;
  uint64_t end = 0;
  return AddPieces(
      entry,
      [&](uint64_t offset, size_t size) -> absl::StatusOr<absl::string_view> {
        if (offset + size > end) {
          start = offset;
          end = std::min(start + kWindowSize, entry.size());
          RETURN_IF_ERROR(file->ReadAt(start, window.get(), end - start));
        }
        return absl::string_view(window.get() + (offset - start), size);
      },
      [&](uint64_t offset, v1::FilePiece& piece) {
        return piece_workers_.Submit([this, file, offset, &piece] {
          char* const buffer = PieceBuffer();
          RETURN_IF_ERROR(file->ReadAt(offset, buffer, piece.size()));
          return Store({buffer, piece.size()}, piece);
        });
      });
}

absl::Status Collector::Store(absl::string_view content, v1::FilePiece& piece) {
  const Digest digest = Digest::Of(content);
  piece.set_digest(digest.bytes());
  if (const absl::MutexLock lock(&mutex_); !stored_.insert(digest).second) {
    return absl::OkStatus();
  }
  absl::Status status = sink_.Put(digest, content);
  const absl::MutexLock lock(&mutex_);
  sink_status_.Update(status);
  return status;
}

absl::Status Collector::sink_status() {
  const absl::MutexLock lock(&mutex_);
  return sink_status_;
}

bool Collector::IsLeftOut(absl::string_view path) const {
  for (; !path.empty(); path = FolderOf(path)) {
    if (left_out_.contains(path)) return true;
  }
  return false;
}

bool Collector::LeadsToOmission(const v1::FileEntry& link) const {
  bool met = false;
  FollowLink(link, [&](const std::string& path) -> const v1::FileEntry* {
    met = left_out_.contains(path);
    const auto entry = entries_.find(path);
    return met || entry == entries_.end() ? nullptr : entry->second.get();
  });
  return met;
}

void Collector::RemoveOmissions() {
  if (left_out_.empty()) return;
  for (const auto& [path, entry] : entries_) {
    if (entry->kind() == v1::FileEntry::LINK && LeadsToOmission(*entry)) {
      left_out_.emplace(path, Omission::kLink);
    }
  }
  for (const auto& [path, why] : left_out_) entries_.erase(path);
}

std::vector<v1::Problem> Collector::Omissions() const {
  std::vector<v1::Problem> problems;
  problems.reserve(left_out_.size());
  for (const auto& [path, why] : left_out_) {
    problems.push_back(OmissionProblem(path, why));
  }
  return problems;
}

absl::Status Collector::FillHardLinks() {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [path, secret] : secrets_) {
    if (!screen_.Allows(path)) left_out_.emplace(path, secret);
  }
  // Copies could otherwise multiply a large file's records without bound.
  size_t copied = 0;
  const absl::btree_map<std::string, std::string> sorted(hard_links_.begin(),
                                                         hard_links_.end());
  for (auto [path, source] : sorted) {
    if (hard_links_.contains(source)) source = hard_links_[source];
    if (IsLeftOut(path)) continue;
    const auto secret = secrets_.find(source);
    if (secret != secrets_.end() && !screen_.Allows(path)) {
      left_out_.emplace(path, secret->second);
      continue;
    }
    if (IsLeftOut(source)) {
      left_out_.emplace(path, Omission::kLink);
      continue;
    }
    const auto from = entries_.find(source);
    const auto to = entries_.find(path);
    if (from == entries_.end() || to == entries_.end() ||
        hard_links_.contains(source) ||
        from->second->kind() != v1::FileEntry::FILE ||
        to->second->kind() != v1::FileEntry::FILE) {
      return UnsafePath(path,
                        absl::StrCat("is a hard link to ", source,
                                     ", which is no file of the archive"));
    }
    copied += from->second->ByteSizeLong();
    if (copied > kMaxManifestSize) {
      return OverLimit("the manifest", kMaxManifestSize, "bytes");
    }
    *to->second = *from->second;
    to->second->set_path(path);
    if (!IsScannedAlike(path, source)) to->second->clear_facts();
  }
  return absl::OkStatus();
}

absl::StatusOr<Files> Collector::Finish() {
  RETURN_IF_ERROR(file_workers_.Wait());
  RETURN_IF_ERROR(piece_workers_.Wait());
  RETURN_IF_ERROR(FillHardLinks());
  RemoveOmissions();
  Files files;
  for (auto& [path, entry] : entries_) files.AddAllocated(entry.release());
  entries_.clear();
  return files;
}

}  // namespace gfxdepot::artifact
