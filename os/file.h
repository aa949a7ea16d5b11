// Reading and changing files and folders. A failure reads
// "cannot ACTION PATH: why". On Windows, where another process's open file
// stands in a change's way, each call waits for it for a while, as it is most
// often a virus scanner's.

#ifndef GFXDEPOT_OS_FILE_H_
#define GFXDEPOT_OS_FILE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/path.h"
#include "os/lookup.h"

namespace gfxdepot {

enum class OpenMode {
  kRead,
  // Does not wait, if the path turns out to be a pipe.
  kReadAtOnce,
  // A file that exists, and is no link.
  kWrite,
  // The same, or a folder: only to set its mode and to sync it.
  kSeal,
  // A new file, to write and read. kAlreadyExists if the name is taken.
  kCreate,
  // A new file, or an old one emptied.
  kOverwrite,
  // Only for TryLock: a file that is made if need be, and that only its owner
  // can open, since whoever can open a lock can hold it.
  kLock,
  // Only for TryLock: a folder that exists.
  kLockFolder,
};

// Who may read a new file or folder. Only its owner may ever change it.
enum class FileAccess { kShared, kPrivate };

// An open file that closes itself. Thread-safe.
class File {
 public:
  static absl::StatusOr<File> Open(const Path& path, OpenMode mode,
                                   FileAccess access = FileAccess::kShared);
  // To read. Nothing if it cannot be, or is a link or no regular file.
  static std::optional<File> OpenRegular(const Path& path);
  // A new file that is one hole. It is open to no more users than `mode`, an
  // archive's permission bits, allows.
  static absl::StatusOr<File> CreateSparse(const Path& path, uint64_t size,
                                           uint32_t mode);
  // An empty file with no name, so that no crash can leave it behind. It lies
  // where TempFolder::Create puts a folder.
  static absl::StatusOr<File> CreateScratch();

  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)),
        path_(std::move(other.path_)),
        lock_(std::move(other.lock_)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(path_, other.path_);
    std::swap(lock_, other.lock_);
    return *this;
  }
  ~File();

  // The system's number for it. On Windows that is a handle.
  int descriptor() const { return descriptor_; }
  const Path& path() const { return path_; }

  absl::StatusOr<uint64_t> Size() const;
  // Fills `out`; kDataLoss if the file ends first.
  absl::Status ReadAt(uint64_t offset, char* out, size_t size) const;
  // Where the hole at `offset` ends: `offset` itself if there is none, and
  // nothing if no data follows.
  std::optional<uint64_t> SkipHole(uint64_t offset) const;
  absl::Status WriteAt(uint64_t offset, absl::string_view data) const;
  // Also starts the data towards the disk, so that Sync has less to wait for.
  absl::Status WriteThrough(uint64_t offset, absl::string_view data) const;
  absl::Status Resize(uint64_t size) const;
  // To an archive's permission bits, as far as the disk has such a thing.
  absl::Status SetMode(uint32_t mode) const;
  absl::Status Sync() const;
  // An exclusive lock until the file closes; kAborted if another holds it.
  absl::Status TryLock() const;

 private:
  // Takes over the result of the call that opened `path`.
  static absl::StatusOr<File> Adopt(int descriptor, const Path& path);

  File(int descriptor, Path path)
      : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  Path path_;
  // Where a folder cannot be locked itself, what TryLock holds in its place.
  mutable std::shared_ptr<void> lock_;
};

// For a library that opens a file by its name, however long that is.
std::string NameForLibraries(const Path& path);

// Works on sysfs files and pipes too. kOutOfRange past `limit` bytes.
absl::StatusOr<std::string> ReadFile(const Path& path,
                                     size_t limit = size_t{1} << 30);
absl::StatusOr<std::string> ReadStandardInput(size_t limit);

// A small text file that people edit, such as settings or a key, without what
// editors and web pages bring in: it is UTF-8 with no byte order mark, its
// lines end in
// "\n", and no-break spaces are plain ones.
absl::StatusOr<std::string> ReadSavedText(const Path& file, size_t limit);

// After a crash `path` has its old content or `data`; after success, `data`.
absl::Status WriteFileDurably(const Path& path, absl::string_view data,
                              FileAccess access = FileAccess::kShared);

// Creates the folder and its missing parents, which are shared, durably.
absl::Status MakeFolders(const Path& folder,
                         FileAccess access = FileAccess::kShared);

// Renames, replacing `to`, and syncs the folder that holds `to`.
absl::Status RenameDurably(const Path& from, const Path& to);

// Makes the folder's entries durable, which the calls below leave undone.
absl::Status SyncFolder(const Path& folder);
// Makes all beneath it durable at once. It may wait for others' writes too.
absl::Status SyncTree(const Path& folder);

// One folder, with at most an archive's permission bits `mode`. kAlreadyExists
// if the name is taken.
absl::Status MakeFolder(const Path& folder, uint32_t mode = 0777,
                        absl::string_view action = "create");
// Only where the system has links (system.h).
absl::Status MakeLink(const std::string& target, const Path& link,
                      absl::string_view action = "create");
// Replaces `to`.
absl::Status Rename(const Path& from, const Path& to,
                    absl::string_view action = "rename to");
// A file or a link. kNotFound if there is none.
absl::Status RemoveFile(const Path& path, absl::string_view action = "remove");
// kFailedPrecondition if it holds anything.
absl::Status RemoveEmptyFolder(const Path& folder);
// A file or a whole tree. A missing one is no error.
absl::Status RemoveTree(const Path& path);

// $TMPDIR, or else /var/tmp: /tmp is often memory, and archives are large. On
// Windows, %TMP%.
Path TemporaryPlace();

// A new private folder that is removed, with its content, on destruction.
class TempFolder {
 public:
  // In TemporaryPlace().
  static absl::StatusOr<TempFolder> Create();
  // On Windows it is as open as `parent`, since a file that is moved out of it
  // keeps the rights that it got there.
  static absl::StatusOr<TempFolder> CreateIn(const Path& parent);

  TempFolder(TempFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})) {}
  TempFolder& operator=(TempFolder&& other) noexcept {
    std::swap(path_, other.path_);
    return *this;
  }
  ~TempFolder() {
    if (!path_.empty()) RemoveTree(path_).IgnoreError();
  }

  const Path& path() const { return path_; }

 private:
  explicit TempFolder(Path path) : path_(std::move(path)) {}

  Path path_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_FILE_H_
