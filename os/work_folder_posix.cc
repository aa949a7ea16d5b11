#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "os/work_folder.h"

namespace gfxdepot {
namespace {

std::string OwnPrefix() {
  return absl::StrCat("gfxdepot-work-", geteuid(), "-");
}

// Anyone may have made something under a name that can be foreseen, and the
// folder's last holder may remove it at any moment.
absl::StatusOr<File> LockOwnFolder(const Path& path) {
  absl::StatusOr<File> folder = File::Open(path, OpenMode::kLockFolder);
  struct stat opened{};
  struct stat named{};
  if (folder.ok() && !absl::IsAborted(folder->TryLock()) &&
      fstat(folder->descriptor(), &opened) == 0 &&
      lstat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
      opened.st_ino == named.st_ino && opened.st_uid == geteuid() &&
      (opened.st_mode & 077) == 0) {
    return folder;
  }
  return absl::AbortedError(
      absl::StrCat(path.string(), " is in use, or not this user's alone"));
}

}  // namespace

absl::StatusOr<WorkFolder> WorkFolder::Claim(const std::string& name) {
  const Path path = TemporaryPlace() / (OwnPrefix() + name);
  const absl::Status made = MakeFolder(path, 0700);
  if (!absl::IsAlreadyExists(made)) RETURN_IF_ERROR(made);
  absl::StatusOr<File> lock = LockOwnFolder(path);
  if (!lock.ok()) return lock.status();
  futimens(lock->descriptor(), nullptr);
  return WorkFolder(*std::move(lock));
}

void WorkFolder::RemoveAbandoned(absl::Duration age) {
  for (const std::string& name : NamesIn(TemporaryPlace())) {
    if (!name.starts_with(OwnPrefix())) continue;
    const Path path = TemporaryPlace() / name;
    const absl::StatusOr<FileInfo> info = ExamineEntry(path);
    if (!info.ok() || absl::Now() - info->modified < age) continue;
    if (const auto lock = LockOwnFolder(path); lock.ok()) {
      RemoveTree(path).IgnoreError();
    }
  }
}

}  // namespace gfxdepot
