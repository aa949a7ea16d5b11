// Files and folders, with errors as statuses that name the path.

#ifndef GFXDEPOT_OS_FILE_H_
#define GFXDEPOT_OS_FILE_H_

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gfxdepot {

using Path = std::filesystem::path;

// An open descriptor that closes itself. Positioned calls are thread-safe.
class File {
 public:
  // `flags` and `mode` are open(2)'s; O_CLOEXEC is always added.
  static absl::StatusOr<File> Open(const Path& path, int flags,
                                   mode_t mode = 0644);

  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)),
        path_(std::move(other.path_)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  const Path& path() const { return path_; }

  absl::StatusOr<uint64_t> Size() const;
  // Fills `out`; kDataLoss if the file ends first.
  absl::Status ReadAt(uint64_t offset, char* out, size_t size) const;
  // From the current position to the end; kOutOfRange past `limit` bytes.
  absl::StatusOr<std::string> ReadToEnd(size_t limit) const;
  absl::Status WriteAt(uint64_t offset, absl::string_view data) const;
  absl::Status Resize(uint64_t size) const;
  absl::Status Sync() const;
  // An exclusive lock until the file closes; kAborted if another holds it.
  absl::Status TryLock() const;

 private:
  File(int descriptor, Path path)
      : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  Path path_;
};

// Works on sysfs files and pipes too. kOutOfRange past `limit` bytes.
absl::StatusOr<std::string> ReadFile(const Path& path,
                                     size_t limit = size_t{1} << 30);

// After a crash `path` has its old content or `data`; after success, `data`.
absl::Status WriteFileDurably(const Path& path, absl::string_view data,
                              mode_t mode = 0644);

// Makes the folder's entries durable.
absl::Status SyncFolder(const Path& folder);

// Creates the folder and its missing parents, durably.
absl::Status MakeFolders(const Path& folder, mode_t mode = 0755);

// Renames, replacing `to`, and syncs the folder that holds `to`.
absl::Status RenameDurably(const Path& from, const Path& to);

// Removes a file or a whole tree. A missing one is no error.
absl::Status RemoveTree(const Path& path);

// The names in a folder, sorted.
absl::StatusOr<std::vector<std::string>> ListFolder(const Path& folder);

// Whether anything is there, a dangling link included.
bool Exists(const Path& path);

// For std::filesystem calls: "cannot ACTION PATH: why", or OK.
absl::Status FileError(const std::error_code& error, absl::string_view action,
                       const Path& path);

// A new private folder that is removed, with its content, on destruction.
class TempFolder {
 public:
  // In $TMPDIR, or else /var/tmp: /tmp is often memory, and archives are large.
  static absl::StatusOr<TempFolder> Create();
  static absl::StatusOr<TempFolder> CreateIn(const Path& parent);

  TempFolder(TempFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})) {}
  TempFolder& operator=(TempFolder&& other) noexcept {
    std::swap(path_, other.path_);
    return *this;
  }
  ~TempFolder();

  const Path& path() const { return path_; }

 private:
  explicit TempFolder(Path path) : path_(std::move(path)) {}

  Path path_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_FILE_H_
