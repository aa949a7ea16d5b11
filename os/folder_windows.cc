// The part of file.h that changes what a folder holds.

#include <windows.h>

#include <vector>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "base/status.h"
#include "os/calls_windows.h"
#include "os/file.h"
#include "os/rights_windows.h"

namespace gfxdepot {
namespace {

// An open file beneath a folder, or under the name that is to be replaced, is
// reported as a denial. That is final only for one who may not change `path`.
bool ChangeEntry(const Path& path, absl::FunctionRef<bool()> change) {
  if (change()) return true;
  const DWORD error = GetLastError();
  if (error != ERROR_SHARING_VIOLATION && error != ERROR_ACCESS_DENIED) {
    return false;
  }
  if (IsClosedToChanges(FullPath(path).parent_path())) {
    SetLastError(error);
    return false;
  }
  return Patiently(change, {ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED});
}

// On many kinds of disk a deleted file keeps its name until it is closed. So an
// open one first moves out of the way, to beside `top`. It goes from there even
// after a kill.
bool DeleteEntry(const Path& path, const Path& top) {
  const std::wstring name = LongName(path);
  const bool is_open =
      Own(CreateFileW(name.c_str(), DELETE, 0, nullptr, OPEN_EXISTING,
                      FILE_FLAG_OPEN_REPARSE_POINT, nullptr)) == nullptr &&
      GetLastError() == ERROR_SHARING_VIOLATION;
  if (!is_open) return DeleteFileW(name.c_str());
  const Handle file = OpenShared(
      path, DELETE, FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT);
  if (file == nullptr) return false;
  const std::wstring aside =
      LongName(FullPath(top / "..") / (".gfxdepot-" + RandomHex(6)));
  std::vector<char> bytes(sizeof(FILE_RENAME_INFO) +
                          aside.size() * sizeof(wchar_t));
  auto* request = reinterpret_cast<FILE_RENAME_INFO*>(bytes.data());
  request->FileNameLength = aside.size() * sizeof(wchar_t);
  aside.copy(request->FileName, aside.size());
  return SetFileInformationByHandle(file.get(), FileRenameInfo, request,
                                    bytes.size());
}

// A file, a link of either kind, or an empty folder. Leaves the last error.
bool RemoveEntry(const Path& path, const Path& top) {
  const std::wstring name = LongName(path);
  const DWORD attributes = GetFileAttributesW(name.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) return false;
  if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) {
    SetFileAttributesW(name.c_str(), attributes & ~FILE_ATTRIBUTE_READONLY);
  }
  return ChangeEntry(path, [&] {
    return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0
               ? RemoveDirectoryW(name.c_str()) != FALSE
               : DeleteEntry(path, top);
  });
}

bool IsRealFolder(const Path& path) {
  const absl::StatusOr<FileInfo> info = ExamineEntry(path);
  return info.ok() && info->type == FileType::kFolder;
}

absl::Status RemoveBranch(const Path& path, const Path& top) {
  if (IsRealFolder(path)) {
    ASSIGN_OR_RETURN(const auto names, ListFolder(path));
    for (const std::string& name : names) {
      RETURN_IF_ERROR(RemoveBranch(path / name, top));
    }
  }
  // A removed file may keep its name until others have closed it.
  if (Patiently([&] { return RemoveEntry(path, top); },
                {ERROR_DIR_NOT_EMPTY})) {
    return absl::OkStatus();
  }
  const absl::Status failure = Cannot("remove", path);
  return absl::IsNotFound(failure) ? absl::OkStatus() : failure;
}

absl::Status IsAFolder(absl::string_view action, const Path& path) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot ", action, " ", path.string(), ": it is a folder"));
}

absl::StatusOr<Path> MakeTempFolder(const Path& parent, uint32_t mode) {
  Path path = parent / (".gfxdepot-" + RandomHex(6));
  RETURN_IF_ERROR(MakeFolder(path, mode));
  return path;
}

}  // namespace

absl::Status SyncFolder(const Path& folder) {
  ASSIGN_OR_RETURN(const File file,
                   File::Open(RealOrSame(folder), OpenMode::kSeal));
  return file.Sync();
}

absl::Status SyncTree(const Path& folder) {
  absl::Status status = SyncFolder(folder);
  WalkFolder(folder, [&](const std::string& inner, const FileInfo& info) {
    if (info.type == FileType::kLink) return false;
    const absl::StatusOr<File> file =
        File::Open(folder / inner, OpenMode::kSeal);
    status.Update(file.ok() ? file->Sync() : file.status());
    return true;
  });
  return status;
}

absl::Status MakeFolder(const Path& folder, uint32_t mode,
                        absl::string_view action) {
  return CreateDirectoryW(LongName(folder).c_str(),
                          (mode & 077) == 0 ? OwnerOnly() : nullptr)
             ? absl::OkStatus()
             : Cannot(action, folder);
}

absl::Status MakeLink(const std::string& /*target*/, const Path& link,
                      absl::string_view action) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot ", action, " ", link.string(),
                   ": on Windows a link takes an administrator"));
}

absl::Status Rename(const Path& from, const Path& to,
                    absl::string_view action) {
  if (IsRealFolder(to) && Exists(from)) {
    if (!IsRealFolder(from)) return IsAFolder(action, to);
    if (!RemoveEntry(to, to)) return Cannot(action, to);
  }
  return ChangeEntry(from,
                     [old_name = LongName(from), new_name = LongName(to)] {
                       return MoveFileExW(old_name.c_str(), new_name.c_str(),
                                          MOVEFILE_REPLACE_EXISTING);
                     })
             ? absl::OkStatus()
             : Cannot(action, to);
}

absl::Status RemoveFile(const Path& path, absl::string_view action) {
  if (IsRealFolder(path)) return IsAFolder(action, path);
  return RemoveEntry(path, path) ? absl::OkStatus() : Cannot(action, path);
}

absl::Status RemoveEmptyFolder(const Path& folder) {
  if (Exists(folder) && !IsRealFolder(folder)) {
    SetLastError(ERROR_DIRECTORY);
  } else if (RemoveEntry(folder, folder)) {
    return absl::OkStatus();
  }
  return Cannot("remove", folder);
}

absl::Status RemoveTree(const Path& path) { return RemoveBranch(path, path); }

Path TemporaryPlace() {
  return Narrow(TextFrom(
      [](wchar_t* text, DWORD size) { return GetTempPathW(size, text); }));
}

absl::StatusOr<TempFolder> TempFolder::Create() {
  ASSIGN_OR_RETURN(Path path, MakeTempFolder(TemporaryPlace(), 0700));
  return TempFolder(std::move(path));
}

absl::StatusOr<TempFolder> TempFolder::CreateIn(const Path& parent) {
  ASSIGN_OR_RETURN(Path path, MakeTempFolder(parent, 0755));
  return TempFolder(std::move(path));
}

}  // namespace gfxdepot
