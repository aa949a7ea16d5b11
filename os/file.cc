#include "os/file.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/digest.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot {
namespace {

Path FolderOf(const Path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace

absl::StatusOr<std::string> ReadSavedText(const Path& file, size_t limit) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(file, limit));
  // Windows PowerShell's ">" writes UTF-16.
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    text = FromUtf16(text);
  }
  return absl::StrReplaceAll(
      text,
      {{"\xef\xbb\xbf", ""}, {"\r\n", "\n"}, {"\r", "\n"}, {"\xc2\xa0", " "}});
}

absl::Status WriteFileDurably(const Path& path, absl::string_view data,
                              FileAccess access) {
  const Path draft = FolderOf(path) / absl::StrCat(".draft-", RandomHex(8));
  const absl::StatusOr<File> file =
      File::Open(draft, OpenMode::kCreate, access);
  absl::Status status = file.status();
  if (status.ok()) status = file->WriteAt(0, data);
  if (status.ok()) status = file->Sync();
  if (status.ok()) status = RenameDurably(draft, path);
  if (file.ok() && !status.ok()) RemoveFile(draft).IgnoreError();
  if (!absl::IsResourceExhausted(status)) return status;
  // It will be tried again and again, and should read the same each time.
  return absl::ResourceExhaustedError(
      absl::StrReplaceAll(status.message(), {{draft.string(), path.string()}}));
}

absl::Status MakeFolders(const Path& folder, FileAccess access) {
  if (IsFolder(folder)) return absl::OkStatus();
  const Path parent = FolderOf(folder);
  if (parent != folder && !folder.empty()) {
    if (!folder.has_filename()) return MakeFolders(parent, access);
    RETURN_IF_ERROR(MakeFolders(parent));
  }
  absl::Status made = MakeFolder(
      folder, access == FileAccess::kShared ? 0755 : 0700, "create the folder");
  if (!made.ok() && !IsFolder(folder)) return made;
  return SyncFolder(parent);
}

absl::Status RenameDurably(const Path& from, const Path& to) {
  RETURN_IF_ERROR(Rename(from, to));
  return SyncFolder(FolderOf(to));
}

}  // namespace gfxdepot
