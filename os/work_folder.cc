#include "os/work_folder.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"

namespace gfxdepot {

absl::StatusOr<WorkFolder> WorkFolder::Claim(const std::string& name) {
  const Path path = TemporaryPlace() / (OwnPrefix() + name);
  const absl::Status made = MakeFolder(path, 0700);
  if (!absl::IsAlreadyExists(made)) RETURN_IF_ERROR(made);
  if (std::optional<File> lock = LockOwnFolder(path)) {
    return WorkFolder(*std::move(lock));
  }
  return absl::AbortedError(
      absl::StrCat(path.string(), " is in use, or not this user's alone"));
}

void WorkFolder::RemoveAbandoned(absl::Duration age) {
  for (const std::string& name : NamesIn(TemporaryPlace())) {
    if (!name.starts_with(OwnPrefix())) continue;
    const Path path = TemporaryPlace() / name;
    const absl::StatusOr<FileInfo> info = ExamineEntry(path);
    if (!info.ok() || absl::Now() - info->modified < age) continue;
    if (const auto lock = LockOwnFolder(path)) {
      RemoveTree(path).IgnoreError();
    }
  }
}

}  // namespace gfxdepot
