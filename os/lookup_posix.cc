#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "os/error_posix.h"
#include "os/lookup.h"

namespace gfxdepot {
namespace {

absl::Status Failure(const std::error_code& error, absl::string_view action,
                     const Path& path) {
  errno = error.value();
  return Cannot(action, path);
}

FileInfo InfoOf(const struct stat& info) {
  FileType type = FileType::kSpecial;
  if (S_ISREG(info.st_mode)) type = FileType::kRegular;
  if (S_ISDIR(info.st_mode)) type = FileType::kFolder;
  if (S_ISLNK(info.st_mode)) type = FileType::kLink;
  return {.type = type,
          .mode = info.st_mode & ALLPERMS,
          .size = static_cast<uint64_t>(info.st_size),
          .disk_size = static_cast<uint64_t>(info.st_blocks) * S_BLKSIZE,
          .modified = absl::TimeFromTimespec(info.st_mtim)};
}

}  // namespace

absl::StatusOr<FileInfo> ExamineTarget(const Path& path,
                                       absl::string_view action) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return Cannot(action, path);
  return InfoOf(info);
}

absl::StatusOr<FileInfo> ExamineEntry(const Path& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return Cannot("examine", path);
  return InfoOf(info);
}

bool Exists(const Path& path) {
  struct stat info{};
  return lstat(path.c_str(), &info) == 0;
}

bool IsFolder(const Path& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

absl::StatusOr<std::string> ReadLink(const Path& link) {
  std::error_code error;
  std::string target = std::filesystem::read_symlink(link.string(), error);
  if (error) return Failure(error, "read the link", link);
  return target;
}

absl::StatusOr<Path> RealPath(const Path& path) {
  std::error_code error;
  Path real = std::filesystem::canonical(path.string(), error).string();
  if (error) return Failure(error, "find", path);
  return real;
}

absl::StatusOr<Path> AbsolutePath(const Path& path) {
  std::error_code error;
  auto found = std::filesystem::absolute(path.string(), error);
  if (!error) found = std::filesystem::weakly_canonical(found, error);
  if (error) return Failure(error, "find", path);
  return Path((found.has_filename() ? found : found.parent_path()).string());
}

absl::StatusOr<std::vector<std::string>> ListFolder(const Path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.string(), error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return Failure(error, "list", folder);
  std::ranges::sort(names);
  return names;
}

bool IsClosedToChanges(const Path& folder) {
  if (!Exists(folder) && folder.has_filename()) {
    return IsClosedToChanges(folder.parent_path());
  }
  return eaccess(folder.c_str(), W_OK | X_OK) != 0 && errno == EACCES;
}

absl::StatusOr<uint64_t> FreeSpace(const Path& path) {
  struct statvfs disk{};
  if (statvfs(path.c_str(), &disk) != 0) {
    return Cannot("measure the disk of", path);
  }
  return uint64_t{disk.f_bavail} * disk.f_frsize;
}

}  // namespace gfxdepot
