// Writing a tree takes five steps:
// 1. Make the folders. Nothing is written before its whole path is known to be
//    real folders.
// 2. Keep each file that is right. Replace any other by a new sparse file, and
//    copy into that what the old one held intact.
// 3. Fill in the missing pieces: from this tree, from other trees, and last
//    from the source. Each write starts its own writeback, so the disk works
//    while the download goes on.
// 4. Make the links.
// 5. Set the modes, and sync every file and folder. Kept files are synced too:
//    an earlier call may have been cut off before it got here.

#include "artifact/output/tree.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "artifact/formats/bytes.h"
#include "artifact/output/fitting.h"
#include "artifact/scratch.h"
#include "base/compression.h"
#include "base/status.h"
#include "base/worker_pool.h"
#include "os/system.h"

namespace gfxdepot::artifact {
namespace {

// Past this, one sync of the file system beats one for each file, although it
// also waits for other programs' writes.
constexpr size_t kMostEntriesSyncedSingly = 2000;
// Syncs wait for the disk, and those that wait together share its flushes.
constexpr int kSyncThreads = 16;
constexpr uint32_t kOpenToAll = 0555;

using Kind = CutEntry::Kind;

// This thread's own kMaxPieceSize bytes.
char* PieceBuffer() {
  thread_local const auto buffer =
      std::make_unique_for_overwrite<char[]>(kMaxPieceSize);
  return buffer.get();
}

// The extent's bytes, in PieceBuffer(), if `file` holds them intact.
std::optional<absl::string_view> ReadIntact(const File& file,
                                            const Extent& extent) {
  const absl::string_view content(PieceBuffer(), extent.piece.size);
  if (!file.ReadAt(extent.offset, PieceBuffer(), content.size()).ok() ||
      Digest::Of(content) != extent.piece.digest) {
    return std::nullopt;
  }
  return content;
}

bool HasContent(const File& file, const CutEntry& entry) {
  FileBytes bytes(file, entry.size);
  std::vector<std::pair<uint64_t, uint64_t>> filled = {
      {entry.size, entry.size}};
  for (const Patch& patch : entry.patches) {
    if (bytes.Read(patch.offset, patch.bytes.size()).value_or("") !=
        patch.bytes) {
      return false;
    }
    filled.emplace_back(patch.offset, patch.offset + patch.bytes.size());
  }
  for (const Extent& extent : entry.extents) {
    if (!ReadIntact(file, extent)) return false;
    filled.emplace_back(extent.offset, extent.offset + extent.piece.size);
  }
  std::ranges::sort(filled);
  uint64_t position = 0;
  for (const auto& [start, end] : filled) {
    const absl::StatusOr<uint64_t> data = SkipZeros(bytes, position, start);
    if (!data.ok() || *data != start) return false;
    position = end;
  }
  return true;
}

bool IsOpenToAll(const FileInfo& folder) {
  return (folder.mode & kOpenToAll) == kOpenToAll;
}

// It keeps the bit that hands down a folder's group.
absl::Status OpenToAll(const Path& folder) {
  ASSIGN_OR_RETURN(const FileInfo info, ExamineTarget(folder));
  if (IsOpenToAll(info)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const File file, File::Open(folder, OpenMode::kRead));
  return file.SetMode(info.mode | kOpenToAll);
}

// What is wrong, as in Damage; empty if nothing is.
std::string FindDamage(const CutEntry& entry, const Path& path) {
  const absl::StatusOr<FileInfo> info = ExamineEntry(path);
  if (!info.ok()) return "is missing";
  if (entry.kind == Kind::kFolder) {
    if (info->type != FileType::kFolder) return "is not a folder";
    return IsOpenToAll(*info) ? "" : "has another mode";
  }
  if (entry.kind == Kind::kLink) {
    if (info->type != FileType::kLink) return "is not a link";
    return ReadLink(path).value_or("") == entry.link_target
               ? ""
               : "is a link to something else";
  }
  if (info->type != FileType::kRegular) return "is not a file";
  if (info->size != entry.size) return "has another size";
  const std::optional<File> file = File::OpenRegular(path);
  if (!file) return "cannot be read";
  if (!HasContent(*file, entry)) return "has other content";
  return !kThisSystem.has_modes || info->mode == entry.mode
             ? ""
             : "has another mode";
}

absl::Status RemoveOld(const Path& path) {
  return Exists(path) ? RemoveFile(path, "replace") : absl::OkStatus();
}

class TreeWriter {
 public:
  TreeWriter(const Cut& cut, const Path& folder, const TreeOptions& options)
      : cut_(cut), folder_(folder), options_(options) {}

  absl::StatusOr<TreeStats> Write(PieceSource& source) {
    const bool is_ours = options_.exclusive || !Exists(folder_);
    RETURN_IF_ERROR(MakeFolders(folder_));
    if (is_ours) RETURN_IF_ERROR(OpenToAll(folder_));
    if (options_.exclusive) RETURN_IF_ERROR(RemoveStrays());
    for (const CutEntry& entry : cut_.entries) {
      RETURN_IF_ERROR(MakeWayFor(entry));
    }
    RETURN_IF_ERROR(ForEach(Kind::kFile, WorkerCount(), &TreeWriter::Prepare));
    RETURN_IF_ERROR(CopyFrom(cut_, folder_, /*is_own=*/true));
    for (const LocalTree& tree : options_.reuse) {
      RETURN_IF_ERROR(CopyFrom(tree.cut, tree.folder, /*is_own=*/false));
    }
    RETURN_IF_ERROR(Download(source));
    RETURN_IF_ERROR(ForEach(Kind::kLink, 1, &TreeWriter::PlaceLink));
    RETURN_IF_ERROR(Finish());
    const absl::MutexLock lock(&mutex_);
    return stats_;
  }

 private:
  struct Place {
    const CutEntry* entry;
    const Extent* extent;
  };

  absl::Status ForEach(Kind kind, int threads,
                       absl::Status (TreeWriter::*step)(const CutEntry&)) {
    WorkerPool workers(threads, 256);
    for (const CutEntry& entry : cut_.entries) {
      if (entry.kind != kind) continue;
      RETURN_IF_ERROR(workers.Submit(
          [this, step, &entry] { return (this->*step)(entry); }));
    }
    return workers.Wait();
  }

  absl::Status RemoveStrays() const {
    absl::flat_hash_map<absl::string_view, Kind> kinds;
    for (const CutEntry& entry : cut_.entries) kinds[entry.path] = entry.kind;
    for (std::vector<std::string> pending = {""}; !pending.empty();) {
      const std::string prefix = std::move(pending.back());
      pending.pop_back();
      ASSIGN_OR_RETURN(const auto names, ListFolder(folder_ / prefix));
      for (const std::string& name : names) {
        const std::string path = prefix + name;
        const auto wanted = kinds.find(path);
        const absl::StatusOr<FileInfo> info = ExamineEntry(folder_ / path);
        const bool is_folder = info.ok() && info->type == FileType::kFolder;
        if (wanted == kinds.end() ||
            is_folder != (wanted->second == Kind::kFolder)) {
          RETURN_IF_ERROR(RemoveTree(folder_ / path));
        } else if (is_folder) {
          pending.push_back(path + "/");
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status MakeWayFor(const CutEntry& entry) const {
    const Path path = folder_ / entry.path;
    const absl::StatusOr<FileInfo> info = ExamineEntry(path);
    const bool wants_folder = entry.kind == Kind::kFolder;
    if (absl::IsNotFound(info.status())) {
      if (!wants_folder) return absl::OkStatus();
      RETURN_IF_ERROR(MakeFolder(path, entry.mode));
      ASSIGN_OR_RETURN(const File made, File::Open(path, OpenMode::kSeal));
      return made.SetMode(entry.mode);
    }
    RETURN_IF_ERROR(info.status());
    if (wants_folder == (info->type == FileType::kFolder)) {
      return wants_folder && options_.exclusive ? OpenToAll(path)
                                                : absl::OkStatus();
    }
    return absl::FailedPreconditionError(
        absl::StrCat(path.string(), " is in the way: the artifact has ",
                     wants_folder ? "a real folder" : "no folder",
                     " there; move it, or write to an empty folder"));
  }

  absl::Status Prepare(const CutEntry& entry) {
    const Path path = folder_ / entry.path;
    if (FindDamage(entry, path).empty()) {
      for (const Extent& extent : entry.extents) Note({&entry, &extent}, true);
      return absl::OkStatus();
    }
    // A process may have the old file mapped, or another name for it.
    const std::optional<File> old = File::OpenRegular(path);
    RETURN_IF_ERROR(RemoveOld(path));
    ASSIGN_OR_RETURN(const File file,
                     File::CreateSparse(path, entry.size, entry.mode));
    for (const Patch& patch : entry.patches) {
      RETURN_IF_ERROR(file.WriteAt(patch.offset, patch.bytes));
    }
    for (const Extent& extent : entry.extents) {
      const auto content = old ? ReadIntact(*old, extent) : std::nullopt;
      if (content) {
        RETURN_IF_ERROR(file.WriteThrough(extent.offset, *content));
      }
      Note({&entry, &extent}, content.has_value());
    }
    return absl::OkStatus();
  }

  void Note(const Place& place, bool present) {
    const absl::MutexLock lock(&mutex_);
    if (present) {
      stats_.reused_bytes += place.extent->piece.size;
      present_.insert(place.extent);
    } else {
      missing_[place.extent->piece.digest].push_back(place);
    }
  }

  // Writes a verified piece wherever it is still missing.
  absl::Status Fill(const Digest& digest, absl::string_view content,
                    bool reused) {
    absl::ReleasableMutexLock lock(&mutex_);
    const auto node = missing_.extract(digest);
    if (node.empty()) return absl::OkStatus();
    if (reused) stats_.reused_bytes += content.size() * node.mapped().size();
    lock.Release();
    for (const auto& [entry, extent] : node.mapped()) {
      if (content.size() != extent->piece.size) {
        return absl::DataLossError(absl::StrCat("the manifest gives the piece ",
                                                digest.hex(), " a wrong size"));
      }
      ASSIGN_OR_RETURN(const File file,
                       File::Open(folder_ / entry->path, OpenMode::kWrite));
      RETURN_IF_ERROR(file.WriteThrough(extent->offset, content));
    }
    return absl::OkStatus();
  }

  // Whether it has a piece that is missing. In this tree, only one that is
  // present has.
  bool IsWorthReading(const Extent& extent, bool is_own) {
    const absl::MutexLock lock(&mutex_);
    return (!is_own || present_.contains(&extent)) &&
           missing_.contains(extent.piece.digest);
  }

  absl::Status CopyFrom(const Cut& cut, const Path& folder, bool is_own) {
    WorkerPool workers(WorkerCount(), 256);
    for (const CutEntry& entry : cut.entries) {
      for (const Extent& extent : entry.extents) {
        if (!IsWorthReading(extent, is_own)) continue;
        RETURN_IF_ERROR(workers.Submit([&] {
          const std::optional<File> file =
              File::OpenRegular(folder / entry.path);
          const auto content = file ? ReadIntact(*file, extent) : std::nullopt;
          return content ? Fill(extent.piece.digest, *content, /*reused=*/true)
                         : absl::OkStatus();
        }));
      }
    }
    return workers.Wait();
  }

  std::vector<Digest> PlanDownload() {
    const absl::MutexLock lock(&mutex_);
    std::vector<Digest> wanted;
    for (const Piece& piece : cut_.Pieces()) {
      if (!missing_.contains(piece.digest)) continue;
      wanted.push_back(piece.digest);
      total_bytes_ += piece.size;
    }
    return wanted;
  }

  absl::Status Download(PieceSource& source) {
    const std::vector<Digest> wanted = PlanDownload();
    if (wanted.empty()) return absl::OkStatus();
    // One more thread than cores, as each sometimes waits for the disk.
    WorkerPool workers(WorkerCount() + 1, 2 * WorkerCount());
    const absl::Status fetched =
        source.Fetch(wanted, [&](const Digest& digest, std::string frame) {
          return workers.Submit([this, digest, frame = std::move(frame)] {
            return Receive(digest, frame);
          });
        });
    RETURN_IF_ERROR(workers.Wait());
    RETURN_IF_ERROR(fetched);
    const absl::MutexLock lock(&mutex_);
    if (missing_.empty()) return absl::OkStatus();
    return absl::DataLossError(absl::StrCat(
        "the piece ", missing_.begin()->first.hex(), " was not delivered"));
  }

  absl::Status Receive(const Digest& digest, absl::string_view frame) {
    thread_local std::string buffer;
    ASSIGN_OR_RETURN(const absl::string_view content,
                     DecompressVerified(frame, digest, kMaxPieceSize, buffer));
    RETURN_IF_ERROR(Fill(digest, content, /*reused=*/false));
    const absl::MutexLock lock(&mutex_);
    stats_.downloaded_bytes += frame.size();
    done_bytes_ += content.size();
    if (options_.progress) options_.progress(done_bytes_, total_bytes_);
    return absl::OkStatus();
  }

  absl::Status PlaceLink(const CutEntry& entry) {
    const Path path = folder_ / entry.path;
    if (FindDamage(entry, path).empty()) return absl::OkStatus();
    RETURN_IF_ERROR(RemoveOld(path));
    return MakeLink(entry.link_target, path, "create the link");
  }

  bool SyncsSingly() const {
    return cut_.entries.size() <= kMostEntriesSyncedSingly;
  }

  absl::Status Seal(const CutEntry& entry) {
    ASSIGN_OR_RETURN(const File file,
                     File::Open(folder_ / entry.path, OpenMode::kSeal));
    if (entry.kind == Kind::kFile) RETURN_IF_ERROR(file.SetMode(entry.mode));
    return SyncsSingly() ? file.Sync() : absl::OkStatus();
  }

  absl::Status Finish() {
    RETURN_IF_ERROR(ForEach(Kind::kFile, kSyncThreads, &TreeWriter::Seal));
    if (!SyncsSingly()) return SyncTree(folder_);
    RETURN_IF_ERROR(ForEach(Kind::kFolder, 4, &TreeWriter::Seal));
    return SyncFolder(folder_);
  }

  const Cut& cut_;
  const Path& folder_;
  const TreeOptions& options_;

  absl::Mutex mutex_;
  absl::flat_hash_set<const Extent*> present_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Digest, std::vector<Place>> missing_
      ABSL_GUARDED_BY(mutex_);
  TreeStats stats_ ABSL_GUARDED_BY(mutex_);
  uint64_t done_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t total_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

absl::StatusOr<TreeStats> WriteTree(const Cut& cut, PieceSource& source,
                                    const Path& folder,
                                    const TreeOptions& options) {
  ASSIGN_OR_RETURN(const std::optional<Cut> fitted, FitToThisSystem(cut));
  return TreeWriter(fitted ? *fitted : cut, folder, options).Write(source);
}

absl::StatusOr<std::vector<Damage>> VerifyTree(const Cut& given,
                                               const Path& folder) {
  ASSIGN_OR_RETURN(const std::optional<Cut> fitted, FitToThisSystem(given));
  const Cut& cut = fitted ? *fitted : given;
  std::vector<Damage> damage(cut.entries.size());
  WorkerPool workers(WorkerCount(), 4 * WorkerCount());
  for (size_t i = 0; i < damage.size(); ++i) {
    RETURN_IF_ERROR(workers.Submit([&, i] {
      const CutEntry& entry = cut.entries[i];
      damage[i] = {entry.path, FindDamage(entry, folder / entry.path)};
      return absl::OkStatus();
    }));
  }
  RETURN_IF_ERROR(workers.Wait());
  std::erase_if(damage, [](const Damage& one) { return one.what.empty(); });
  return damage;
}

}  // namespace gfxdepot::artifact
