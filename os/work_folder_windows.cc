#include <windows.h>

#include "os/rights_windows.h"
#include "os/work_folder.h"

namespace gfxdepot {

// Each user has a place for temporary files of their own.
std::string WorkFolder::OwnPrefix() { return "gfxdepot-work-"; }

std::optional<File> WorkFolder::LockOwnFolder(const Path& path) {
  absl::StatusOr<File> folder = File::Open(path, OpenMode::kLockFolder);
  const Handle entry = OpenShared(path, READ_CONTROL | FILE_WRITE_ATTRIBUTES,
                                  FILE_FLAG_OPEN_REPARSE_POINT);
  if (!folder.ok() || entry == nullptr || ReadLink(path).ok() ||
      !IsOwn(entry.get()) || !folder->TryLock().ok()) {
    return std::nullopt;
  }
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  SetFileTime(entry.get(), nullptr, nullptr, &now);
  return *std::move(folder);
}

}  // namespace gfxdepot
