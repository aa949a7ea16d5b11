#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "base/status.h"
#include "os/file.h"

namespace gfxdepot {
namespace {

absl::Status Cannot(absl::string_view action, const Path& path) {
  return FileError({errno, std::generic_category()}, action, path);
}

Path FolderOf(const Path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace

absl::Status FileError(const std::error_code& error, absl::string_view action,
                       const Path& path) {
  if (!error) return absl::OkStatus();
  const std::string what = absl::StrCat("cannot ", action, " ", path.string());
  errno = error.value();
  return ErrnoError(what);
}

absl::StatusOr<File> File::Open(const Path& path, int flags, mode_t mode) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) return Cannot("open", path);
  return File(descriptor, path);
}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::StatusOr<uint64_t> File::Size() const {
  struct stat info{};
  if (fstat(descriptor_, &info) != 0) return Cannot("examine", path_);
  return info.st_size;
}

absl::Status File::ReadAt(uint64_t offset, char* out, size_t size) const {
  for (size_t done = 0; done < size;) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(descriptor_, out + done, size - done, offset + done));
    if (got < 0) return Cannot("read", path_);
    if (got == 0) {
      return absl::DataLossError(
          absl::StrCat(path_.string(), " ends early, at byte ", offset + done));
    }
    done += got;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> File::ReadToEnd(size_t limit) const {
  std::string content;
  content.reserve(std::min<uint64_t>(Size().value_or(0), limit));
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(read(descriptor_, buffer.data(), buffer.size()));
    if (got < 0) return Cannot("read", path_);
    if (got == 0) return content;
    if (content.size() + got > limit) {
      return absl::OutOfRangeError(absl::StrCat(
          path_.string(), " is larger than the limit of ", limit, " bytes"));
    }
    content.append(buffer.data(), got);
  }
}

absl::Status File::WriteAt(uint64_t offset, absl::string_view data) const {
  for (size_t done = 0; done < data.size();) {
    const ssize_t put = TEMP_FAILURE_RETRY(pwrite(
        descriptor_, data.data() + done, data.size() - done, offset + done));
    if (put < 0) return Cannot("write", path_);
    done += put;
  }
  return absl::OkStatus();
}

absl::Status File::Resize(uint64_t size) const {
  return ftruncate(descriptor_, size) == 0 ? absl::OkStatus()
                                           : Cannot("resize", path_);
}

absl::Status File::Sync() const {
  return fsync(descriptor_) == 0 ? absl::OkStatus() : Cannot("sync", path_);
}

absl::Status File::TryLock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  if (errno != EWOULDBLOCK) return Cannot("lock", path_);
  return absl::AbortedError(
      absl::StrCat("another process has locked ", path_.string()));
}

absl::StatusOr<std::string> ReadFile(const Path& path, size_t limit) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  return file.ReadToEnd(limit);
}

absl::Status WriteFileDurably(const Path& path, absl::string_view data,
                              mode_t mode) {
  const Path draft = FolderOf(path) / absl::StrCat(".draft-", RandomHex(8));
  ASSIGN_OR_RETURN(const File file,
                   File::Open(draft, O_WRONLY | O_CREAT | O_EXCL, mode));
  absl::Status status = file.WriteAt(0, data);
  if (status.ok()) status = file.Sync();
  if (status.ok()) status = RenameDurably(draft, path);
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

absl::Status SyncFolder(const Path& folder) {
  ASSIGN_OR_RETURN(const File file, File::Open(folder, O_RDONLY | O_DIRECTORY));
  return file.Sync();
}

absl::Status MakeFolders(const Path& folder, mode_t mode) {
  std::error_code ignored;
  if (std::filesystem::is_directory(folder, ignored)) return absl::OkStatus();
  if (!folder.has_filename() && folder.has_relative_path()) {
    return MakeFolders(folder.parent_path(), mode);
  }
  const Path parent = FolderOf(folder);
  if (parent != folder) RETURN_IF_ERROR(MakeFolders(parent));
  if (mkdir(folder.c_str(), mode) != 0) {
    absl::Status status = Cannot("create the folder", folder);
    if (!std::filesystem::is_directory(folder, ignored)) return status;
  }
  return SyncFolder(parent);
}

absl::Status RenameDurably(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return Cannot("rename to", to);
  return SyncFolder(FolderOf(to));
}

absl::Status RemoveTree(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  return FileError(error, "remove", path);
}

absl::StatusOr<std::vector<std::string>> ListFolder(const Path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  RETURN_IF_ERROR(FileError(error, "list", folder));
  std::ranges::sort(names);
  return names;
}

bool Exists(const Path& path) {
  struct stat info{};
  return lstat(path.c_str(), &info) == 0;
}

absl::StatusOr<TempFolder> TempFolder::Create() {
  const char* chosen = std::getenv("TMPDIR");
  return CreateIn(chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp");
}

absl::StatusOr<TempFolder> TempFolder::CreateIn(const Path& parent) {
  Path path = parent / absl::StrCat(".gfxdepot-", RandomHex(6));
  if (mkdir(path.c_str(), 0700) != 0) {
    return Cannot("create a folder in", parent);
  }
  return TempFolder(std::move(path));
}

TempFolder::~TempFolder() {
  if (!path_.empty()) RemoveTree(path_).IgnoreError();
}

}  // namespace gfxdepot
