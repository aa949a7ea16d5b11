// A temporary folder that a later run can find again, to go on with its work.

#ifndef GFXDEPOT_OS_WORK_FOLDER_H_
#define GFXDEPOT_OS_WORK_FOLDER_H_

#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "os/file.h"

namespace gfxdepot {

// It lies where TempFolder::Create puts one, is closed to other users, and is
// this process's alone. Destruction removes it, unless it is kept.
class WorkFolder {
 public:
  // This user's folder of that name, with what an earlier run left in it.
  // kAborted if another process has it, or if something else has its name.
  static absl::StatusOr<WorkFolder> Claim(const std::string& name);

  // Removes those of this user that nobody has claimed for so long.
  static void RemoveAbandoned(absl::Duration age);

  WorkFolder(WorkFolder&& other) noexcept
      : lock_(std::move(other.lock_)),
        kept_(std::exchange(other.kept_, true)) {}
  WorkFolder& operator=(WorkFolder&& other) noexcept {
    std::swap(lock_, other.lock_);
    std::swap(kept_, other.kept_);
    return *this;
  }
  ~WorkFolder() {
    if (!kept_) RemoveTree(path()).IgnoreError();
  }

  const Path& path() const { return lock_.path(); }
  void Keep() { kept_ = true; }

 private:
  // Each system has its own source for these two. The second also marks the
  // folder as used now.
  static std::string OwnPrefix();
  static std::optional<File> LockOwnFolder(const Path& path);

  explicit WorkFolder(File lock) : lock_(std::move(lock)) {}

  File lock_;
  bool kept_ = false;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_WORK_FOLDER_H_
