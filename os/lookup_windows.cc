#include <windows.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "os/calls_windows.h"
#include "os/lookup.h"

namespace gfxdepot {
namespace {

// Windows counts tenths of a microsecond from 1601.
absl::Time TimeOf(LARGE_INTEGER ticks) {
  return absl::FromUnixSeconds(-11'644'473'600) +
         absl::Nanoseconds(100) * ticks.QuadPart;
}

template <typename Facts>
bool Query(const Handle& file, FILE_INFO_BY_HANDLE_CLASS kind, Facts& facts) {
  return GetFileInformationByHandleEx(file.get(), kind, &facts, sizeof facts);
}

// A file in OneDrive, or a compressed one, has a reparse point too.
bool IsLink(const Handle& file, DWORD attributes) {
  FILE_ATTRIBUTE_TAG_INFO tag{};
  return (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
         Query(file, FileAttributeTagInfo, tag) &&
         IsReparseTagNameSurrogate(tag.ReparseTag);
}

absl::StatusOr<FileInfo> Examine(const Path& path, bool follows,
                                 absl::string_view action) {
  const Handle file = OpenShared(path, FILE_READ_ATTRIBUTES,
                                 follows ? 0 : FILE_FLAG_OPEN_REPARSE_POINT);
  if (file == nullptr) return Cannot(action, path);
  if (GetFileType(file.get()) != FILE_TYPE_DISK) {
    return FileInfo{FileType::kSpecial, 0644, 0, 0, absl::UnixEpoch()};
  }
  FILE_BASIC_INFO basic{};
  FILE_STANDARD_INFO sizes{};
  if (!Query(file, FileBasicInfo, basic) ||
      !Query(file, FileStandardInfo, sizes)) {
    return Cannot(action, path);
  }
  FileType type = sizes.Directory ? FileType::kFolder : FileType::kRegular;
  if (!follows && IsLink(file, basic.FileAttributes)) type = FileType::kLink;
  return FileInfo{
      .type = type,
      .mode = sizes.Directory ? 0755U : 0644U,
      .size = static_cast<uint64_t>(sizes.EndOfFile.QuadPart),
      .disk_size = static_cast<uint64_t>(sizes.AllocationSize.QuadPart),
      .modified = TimeOf(basic.LastWriteTime)};
}

Path WithoutEndingSlash(const Path& path) {
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace

absl::StatusOr<FileInfo> ExamineTarget(const Path& path,
                                       absl::string_view action) {
  return Examine(path, /*follows=*/true, action);
}

absl::StatusOr<FileInfo> ExamineEntry(const Path& path) {
  return Examine(path, /*follows=*/false, "examine");
}

bool Exists(const Path& path) {
  return GetFileAttributesW(LongName(path).c_str()) != INVALID_FILE_ATTRIBUTES;
}

bool IsFolder(const Path& path) {
  const absl::StatusOr<FileInfo> info = ExamineTarget(path);
  return info.ok() && info->type == FileType::kFolder;
}

absl::StatusOr<std::string> ReadLink(const Path& link) {
  ASSIGN_OR_RETURN(const FileInfo info,
                   Examine(link, /*follows=*/false, "read the link"));
  if (info.type != FileType::kLink) {
    return absl::InternalError(link.string() + " is no link");
  }
  ASSIGN_OR_RETURN(const Path end, RealPath(link));
  return end.string();
}

absl::StatusOr<Path> RealPath(const Path& path) {
  const Handle file = OpenShared(path, FILE_READ_ATTRIBUTES);
  if (file == nullptr) return Cannot("find", path);
  const Path real = Narrow(TextFrom([&](wchar_t* text, DWORD size) {
    return GetFinalPathNameByHandleW(file.get(), text, size, 0);
  }));
  // The drivers of some disks in memory cannot tell.
  return WithoutEndingSlash(real.empty() ? FullPath(path) : real);
}

absl::StatusOr<Path> AbsolutePath(const Path& path) {
  const Path full = WithoutEndingSlash(FullPath(path));
  if (full.empty()) return Cannot("find", path);
  absl::StatusOr<Path> real = RealPath(full);
  if (real.ok() || !full.has_filename()) return real;
  ASSIGN_OR_RETURN(const Path above, AbsolutePath(full.parent_path()));
  return above / full.filename();
}

absl::StatusOr<std::vector<std::string>> ListFolder(const Path& folder) {
  std::wstring pattern = LongName(folder);
  if (pattern.empty()) return Cannot("list", folder);
  pattern += pattern.ends_with(L'\\') ? L"*" : L"\\*";
  WIN32_FIND_DATAW entry{};
  HANDLE search = FindFirstFileExW(pattern.c_str(), FindExInfoBasic, &entry,
                                   FindExSearchNameMatch, nullptr, 0);
  std::vector<std::string> names;
  if (search == INVALID_HANDLE_VALUE) {
    // The top of an empty disk has not even ".".
    absl::Status failure = Cannot("list", folder);
    if (absl::IsNotFound(failure) && IsFolder(folder)) return names;
    return failure;
  }
  do {
    std::string name = Narrow(entry.cFileName);
    if (name != "." && name != "..") names.push_back(std::move(name));
  } while (FindNextFileW(search, &entry));
  const absl::Status ending = GetLastError() == ERROR_NO_MORE_FILES
                                  ? absl::OkStatus()
                                  : Cannot("list", folder);
  FindClose(search);
  RETURN_IF_ERROR(ending);
  std::ranges::sort(names);
  return names;
}

bool IsClosedToChanges(const Path& folder) {
  if (!Exists(folder) && folder.has_filename()) {
    return IsClosedToChanges(folder.parent_path());
  }
  // Anybody may make a folder at the top of the system's disk, but no file.
  const DWORD rights =
      FILE_ADD_SUBDIRECTORY | (folder.has_filename() ? FILE_ADD_FILE : 0);
  return OpenShared(folder, rights) == nullptr &&
         GetLastError() == ERROR_ACCESS_DENIED;
}

absl::StatusOr<uint64_t> FreeSpace(const Path& path) {
  const Path folder =
      Exists(path) && !IsFolder(path) ? FullPath(path).parent_path() : path;
  ULARGE_INTEGER bytes{};
  if (!GetDiskFreeSpaceExW(LongName(folder / "").c_str(), &bytes, nullptr,
                           nullptr)) {
    return Cannot("measure the disk of", folder);
  }
  return bytes.QuadPart;
}

}  // namespace gfxdepot
