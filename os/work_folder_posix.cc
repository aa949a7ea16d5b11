#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "os/work_folder.h"

namespace gfxdepot {

std::string WorkFolder::OwnPrefix() {
  return absl::StrCat("gfxdepot-work-", geteuid(), "-");
}

// Anyone may have made something under a name that can be foreseen, and the
// folder's last holder may remove it at any moment.
std::optional<File> WorkFolder::LockOwnFolder(const Path& path) {
  absl::StatusOr<File> folder = File::Open(path, OpenMode::kLockFolder);
  struct stat opened{};
  struct stat named{};
  if (folder.ok() && !absl::IsAborted(folder->TryLock()) &&
      fstat(folder->descriptor(), &opened) == 0 &&
      lstat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
      opened.st_ino == named.st_ino && opened.st_uid == geteuid() &&
      (opened.st_mode & 077) == 0) {
    futimens(folder->descriptor(), nullptr);
    return *std::move(folder);
  }
  return std::nullopt;
}

}  // namespace gfxdepot
