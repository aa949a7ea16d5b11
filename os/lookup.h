// What is at a path. Nothing here changes a file. A failure reads
// "cannot ACTION PATH: why", and is kNotFound if nothing is there.

#ifndef GFXDEPOT_OS_LOOKUP_H_
#define GFXDEPOT_OS_LOOKUP_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/path.h"

namespace gfxdepot {

enum class FileType { kRegular, kFolder, kLink, kSpecial };

// The bits that tell a file's type in a mode, as archives record it.
inline constexpr uint32_t kUnixTypeMask = 0170000;

constexpr uint32_t UnixTypeBits(FileType type) {
  if (type == FileType::kRegular) return 0100000;
  if (type == FileType::kFolder) return 0040000;
  return type == FileType::kLink ? 0120000 : 0010000;
}

struct FileInfo {
  FileType type;
  // The permission bits as an archive would record them. Where files have
  // none, 0644, and 0755 for a folder.
  uint32_t mode;
  uint64_t size;
  // Less than `size` if it has holes.
  uint64_t disk_size;
  absl::Time modified;
};

// Size and time as text, which a write changes. Agents store digests of it.
std::string ChangeStamp(const FileInfo& info);

// Of what a link leads to.
absl::StatusOr<FileInfo> ExamineTarget(const Path& path,
                                       absl::string_view action = "examine");
// Of a link itself.
absl::StatusOr<FileInfo> ExamineEntry(const Path& path);

// Whether anything is there, a dangling link included.
bool Exists(const Path& path);
// Whether it is a folder, or a link to one.
bool IsFolder(const Path& path);

// On Windows, where a junction is a link too, the path at which it ends.
absl::StatusOr<std::string> ReadLink(const Path& link);

// Absolute, with no link, "." or "..", and no separator at its end.
absl::StatusOr<Path> RealPath(const Path& path);
// The same for a path whose last parts need not exist yet.
absl::StatusOr<Path> AbsolutePath(const Path& path);
// Those two, and the path as it is where they fail.
inline Path RealOrSame(const Path& path) {
  return RealPath(path).value_or(path);
}
inline Path AbsoluteOrSame(const Path& path) {
  return AbsolutePath(path).value_or(path);
}

// The names in a folder, sorted.
absl::StatusOr<std::vector<std::string>> ListFolder(const Path& folder);
// The same, and none if it cannot be listed.
inline std::vector<std::string> NamesIn(const Path& folder) {
  return ListFolder(folder).value_or(std::vector<std::string>());
}

// The paths that exist, for a `pattern` in whose names "*" stands for any text.
std::vector<Path> PathsLike(const Path& base, const std::string& pattern);

// Visits all beneath `folder` by name, each folder just before its content,
// which is skipped if `visit` returns false. `inner` is relative, with "/". It
// follows no link beneath `folder`, and passes over what it cannot read.
void WalkFolder(
    const Path& folder,
    absl::FunctionRef<bool(const std::string& inner, const FileInfo& info)>
        visit);

// Whether this user lacks the right to make and remove entries in the folder,
// or if it does not exist yet, in the nearest that does.
bool IsClosedToChanges(const Path& folder);

// The bytes that this user may still write to the disk of a folder or a file.
absl::StatusOr<uint64_t> FreeSpace(const Path& path);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_LOOKUP_H_
