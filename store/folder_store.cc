// A batch is written in four steps:
//  1. Write each blob to a file in drafts/, and start it towards the disk.
//  2. Sync each draft. The disk has had them all at once, so most are done.
//  3. Rename each to its name. A name never shows unsynced content.
//  4. Sync each folder that gained a name, once.
// A writer that dies between 3 and 4 leaves a name that a power cut could still
// take, so Missing syncs the folders of what it reports as stored.

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status.h"
#include "store/layout.h"
#include "store/open.h"

namespace gfxdepot::store {
namespace {

// Bounds the descriptors that one batch holds open.
constexpr size_t kDraftsAtOnce = 64;

// Nothing if there is no such file.
absl::StatusOr<std::optional<FileInfo>> Examine(const Path& path) {
  const absl::StatusOr<FileInfo> info = ExamineTarget(path);
  if (absl::IsNotFound(info.status())) return std::nullopt;
  RETURN_IF_ERROR(info.status());
  return *info;
}

absl::StatusOr<std::string> ReadWhole(const Path& path) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, OpenMode::kRead));
  ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  std::string frame(size, '\0');
  RETURN_IF_ERROR(file.ReadAt(0, frame.data(), size));
  return frame;
}

class FolderStore : public Store {
 public:
  explicit FolderStore(Path folder)
      : folder_(std::move(folder)), drafts_(folder_ / "drafts") {}

  absl::Status Prepare() {
    const Path format = folder_ / kFormatName;
    if (!Exists(format)) {
      RETURN_IF_ERROR(MakeFolders(folder_, FileAccess::kPrivate));
      RETURN_IF_ERROR(WriteFileDurably(format, kFormatText));
    }
    RETURN_IF_ERROR(Check());
    RETURN_IF_ERROR(MakeFolders(drafts_));
    for (const BlobKind kind :
         {BlobKind::kPiece, BlobKind::kManifest, BlobKind::kPart}) {
      RETURN_IF_ERROR(MakeFolders(folder_ / KindName(kind)));
    }
    // An earlier start may have died before it synced these.
    return SyncFolder(folder_);
  }

  absl::Status Put(absl::Span<const Blob> blobs) override {
    std::set<Path> folders;
    for (size_t at = 0; at < blobs.size(); at += kDraftsAtOnce) {
      RETURN_IF_ERROR(Place(blobs.subspan(at, kDraftsAtOnce), folders));
    }
    return SyncNames(folders);
  }

  absl::StatusOr<std::string> Get(const Key& key) override {
    absl::StatusOr<std::string> frame = ReadWhole(PathOf(key));
    // To be out of descriptors says nothing about this blob.
    if (frame.ok() || absl::IsResourceExhausted(frame.status())) return frame;
    if (absl::IsNotFound(frame.status())) return NoSuchBlob(key);
    LogWarning(frame.status().message());
    return WithReason(frame.status(), "UNREADABLE_DATA");
  }

  absl::StatusOr<std::vector<Key>> Missing(
      absl::Span<const Key> keys) override {
    std::vector<Key> missing;
    std::set<Path> folders;
    for (const Key& key : keys) {
      const Path path = PathOf(key);
      ASSIGN_OR_RETURN(const auto info, Examine(path));
      if (info) {
        folders.insert(path.parent_path());
      } else {
        missing.push_back(key);
      }
    }
    RETURN_IF_ERROR(SyncNames(folders));
    return missing;
  }

  absl::Status List(BlobKind kind, const Visitor& visit) override {
    ASSIGN_OR_RETURN(const auto shelves, ListFolder(folder_ / KindName(kind)));
    for (const std::string& shelf : shelves) {
      const std::string prefix = absl::StrCat(KindName(kind), "/", shelf);
      ASSIGN_OR_RETURN(const FileInfo entry, ExamineEntry(folder_ / prefix));
      if (entry.type != FileType::kFolder) continue;
      ASSIGN_OR_RETURN(const auto names, ListFolder(folder_ / prefix));
      for (const std::string& name : names) {
        const auto key = ParseBlobName(kind, absl::StrCat(prefix, "/", name));
        if (!key) continue;
        ASSIGN_OR_RETURN(const auto info, Examine(PathOf(*key)));
        if (info) RETURN_IF_ERROR(visit(*key, info->size));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Key>> Delete(absl::Span<const Key> keys) override {
    std::set<Path> folders;
    for (const Key& key : keys) {
      const Path path = PathOf(key);
      const absl::Status removed = RemoveFile(path);
      if (absl::IsNotFound(removed)) continue;
      RETURN_IF_ERROR(removed);
      folders.insert(path.parent_path());
    }
    RETURN_IF_ERROR(SyncNames(folders));
    return std::vector<Key>();
  }

  absl::StatusOr<std::string> Owner() override {
    auto id = ReadFile(folder_ / kOwnerName, 1 << 20);
    return absl::IsNotFound(id.status()) ? "" : id;
  }

  absl::Status SetOwner(const std::string& id) override {
    return WriteFileDurably(folder_ / kOwnerName, id);
  }

  absl::Status Check() override {
    const auto text = ReadFile(folder_ / kFormatName, 1 << 20);
    if (absl::IsNotFound(text.status())) {
      return absl::UnavailableError(absl::StrCat(
          "the store ", folder_.string(), " is gone. Is its disk mounted?"));
    }
    RETURN_IF_ERROR(text.status());
    return CheckFormat(*text, folder_.string());
  }

  absl::Status RemoveDrafts(absl::Time cutoff) override {
    ASSIGN_OR_RETURN(const auto names, ListFolder(drafts_));
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(const auto info, Examine(drafts_ / name));
      if (info && info->modified < cutoff) {
        RETURN_IF_ERROR(RemoveTree(drafts_ / name));
      }
    }
    return absl::OkStatus();
  }

 private:
  Path PathOf(const Key& key) const { return folder_ / key.Name(); }

  // Steps 1 to 3. Adds to `folders` those that gained a name.
  absl::Status Place(absl::Span<const Blob> blobs,
                     std::set<Path>& folders) const {
    std::vector<File> drafts;
    size_t placed = 0;
    const absl::Cleanup discard = [&] {
      for (size_t i = placed; i < drafts.size(); ++i) {
        RemoveFile(drafts[i].path()).IgnoreError();
      }
    };
    for (const Blob& blob : blobs) {
      ASSIGN_OR_RETURN(File draft,
                       File::Open(drafts_ / RandomHex(12), OpenMode::kCreate));
      drafts.push_back(std::move(draft));
      RETURN_IF_ERROR(drafts.back().WriteThrough(0, blob.frame));
    }
    for (const File& draft : drafts) RETURN_IF_ERROR(draft.Sync());
    for (; placed < drafts.size(); ++placed) {
      const Path path = PathOf(blobs[placed].key);
      if (folders.insert(path.parent_path()).second) {
        const absl::Status made = MakeFolder(path.parent_path());
        if (!absl::IsAlreadyExists(made)) RETURN_IF_ERROR(made);
      }
      RETURN_IF_ERROR(Rename(drafts[placed].path(), path, "create"));
    }
    return absl::OkStatus();
  }

  // Step 4. The folders may be new themselves.
  static absl::Status SyncNames(const std::set<Path>& folders) {
    std::set<Path> parents;
    for (const Path& folder : folders) {
      RETURN_IF_ERROR(SyncFolder(folder));
      parents.insert(folder.parent_path());
    }
    for (const Path& parent : parents) RETURN_IF_ERROR(SyncFolder(parent));
    return absl::OkStatus();
  }

  const Path folder_;
  const Path drafts_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenFolderStore(const Path& folder) {
  auto store = std::make_unique<FolderStore>(folder);
  RETURN_IF_ERROR(store->Prepare());
  return store;
}

}  // namespace gfxdepot::store
