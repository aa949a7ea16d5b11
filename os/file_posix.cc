#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "base/status.h"
#include "os/error_posix.h"
#include "os/file.h"
#include "os/this_process.h"

namespace gfxdepot {
namespace {

int FlagsOf(OpenMode mode, const Path& path) {
  switch (mode) {
    case OpenMode::kReadAtOnce:
      return O_RDONLY | O_NONBLOCK;
    case OpenMode::kWrite:
      return O_WRONLY | O_NOFOLLOW;
    case OpenMode::kSeal:
      return O_RDONLY | O_NOFOLLOW;
    case OpenMode::kCreate:
      return O_RDWR | O_CREAT | O_EXCL;
    case OpenMode::kOverwrite:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case OpenMode::kLock:
      return O_RDWR | O_NOFOLLOW | (Exists(path) ? 0 : O_CREAT);
    case OpenMode::kLockFolder:
      return O_RDONLY | O_DIRECTORY;
    case OpenMode::kRead:
      break;
  }
  return O_RDONLY;
}

absl::StatusOr<std::string> ReadToEnd(int descriptor, const Path& path,
                                      uint64_t expected, size_t limit) {
  std::string content;
  content.reserve(std::min<uint64_t>(expected, limit));
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    if (got < 0) return Cannot("read", path);
    if (got == 0) return content;
    if (content.size() + got > limit) {
      return absl::OutOfRangeError(absl::StrCat(
          path.string(), " is larger than the limit of ", limit, " bytes"));
    }
    content.append(buffer.data(), got);
  }
}

// Of a call that returns 0 for success.
absl::Status Outcome(int result, absl::string_view action, const Path& path) {
  return result == 0 ? absl::OkStatus() : Cannot(action, path);
}

}  // namespace

absl::StatusOr<File> File::Open(const Path& path, OpenMode mode,
                                FileAccess access) {
  const bool shared = access == FileAccess::kShared && mode != OpenMode::kLock;
  return Adopt(
      open(path.c_str(), FlagsOf(mode, path) | O_CLOEXEC, shared ? 0644 : 0600),
      path);
}

std::optional<File> File::OpenRegular(const Path& path) {
  File file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
            path);
  struct stat info{};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &info) != 0 ||
      !S_ISREG(info.st_mode)) {
    return std::nullopt;
  }
  return file;
}

absl::StatusOr<File> File::CreateSparse(const Path& path, uint64_t size,
                                        uint32_t mode) {
  const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
  ASSIGN_OR_RETURN(
      File file,
      Adopt(open(path.c_str(), flags, (mode & 0755) | S_IWUSR), path));
  RETURN_IF_ERROR(file.Resize(size));
  return file;
}

absl::StatusOr<File> File::CreateScratch() {
  // O_TMPFILE would do, but not every file system has it.
  ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  return Open(folder.path() / "scratch", OpenMode::kCreate,
              FileAccess::kPrivate);
}

absl::StatusOr<File> File::Adopt(int descriptor, const Path& path) {
  if (descriptor < 0) return Cannot("open", path);
  return File(descriptor, path);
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

std::optional<uint64_t> File::SkipHole(uint64_t offset) const {
  const off_t data = lseek(descriptor_, offset, SEEK_DATA);
  if (data >= 0) return data;
  return errno == ENXIO ? std::nullopt : std::optional(offset);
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

absl::Status File::WriteThrough(uint64_t offset, absl::string_view data) const {
  RETURN_IF_ERROR(WriteAt(offset, data));
  sync_file_range(descriptor_, offset, data.size(), SYNC_FILE_RANGE_WRITE);
  return absl::OkStatus();
}

absl::Status File::SetMode(uint32_t mode) const {
  // Windows file systems have no modes to set.
  return fchmod(descriptor_, mode) == 0 || errno == EPERM || errno == EOPNOTSUPP
             ? absl::OkStatus()
             : Cannot("set the mode of", path_);
}

absl::Status File::Resize(uint64_t size) const {
  return Outcome(ftruncate(descriptor_, size), "resize", path_);
}

absl::Status File::Sync() const {
  return Outcome(fsync(descriptor_), "sync", path_);
}

absl::Status File::TryLock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  if (errno != EWOULDBLOCK) return Cannot("lock", path_);
  return absl::AbortedError(
      absl::StrCat("another process has locked ", path_.string()));
}

std::string NameForLibraries(const Path& path) { return path.string(); }

absl::StatusOr<std::string> ReadFile(const Path& path, size_t limit) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, OpenMode::kRead));
  return ReadToEnd(file.descriptor(), path, file.Size().value_or(0), limit);
}

absl::StatusOr<std::string> ReadStandardInput(size_t limit) {
  return ReadToEnd(STDIN_FILENO, "/dev/stdin", 0, limit);
}

absl::Status SyncFolder(const Path& folder) {
  ASSIGN_OR_RETURN(const File file, File::Open(folder, OpenMode::kLockFolder));
  return file.Sync();
}

absl::Status SyncTree(const Path& folder) {
  ASSIGN_OR_RETURN(const File top, File::Open(folder, OpenMode::kRead));
  return Outcome(syncfs(top.descriptor()), "sync", folder);
}

absl::Status MakeFolder(const Path& folder, uint32_t mode,
                        absl::string_view action) {
  return Outcome(mkdir(folder.c_str(), mode), action, folder);
}

absl::Status MakeLink(const std::string& target, const Path& link,
                      absl::string_view action) {
  return Outcome(symlink(target.c_str(), link.c_str()), action, link);
}

absl::Status Rename(const Path& from, const Path& to,
                    absl::string_view action) {
  return Outcome(rename(from.c_str(), to.c_str()), action, to);
}

absl::Status RemoveFile(const Path& path, absl::string_view action) {
  return Outcome(unlink(path.c_str()), action, path);
}

absl::Status RemoveEmptyFolder(const Path& folder) {
  return Outcome(rmdir(folder.c_str()), "remove", folder);
}

absl::Status RemoveTree(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path.string(), error);
  errno = error.value();
  return Outcome(error.value(), "remove", path);
}

Path TemporaryPlace() {
  const std::string chosen = GetVariable("TMPDIR").value_or("");
  return chosen.empty() ? "/var/tmp" : chosen;
}

absl::StatusOr<TempFolder> TempFolder::Create() {
  return CreateIn(TemporaryPlace());
}

absl::StatusOr<TempFolder> TempFolder::CreateIn(const Path& parent) {
  Path path = parent / absl::StrCat(".gfxdepot-", RandomHex(6));
  if (mkdir(path.c_str(), 0700) != 0) {
    return Cannot("create a folder in", parent);
  }
  return TempFolder(std::move(path));
}

}  // namespace gfxdepot
