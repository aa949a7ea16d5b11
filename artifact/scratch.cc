#include "artifact/scratch.h"

#include <fcntl.h>

#include <algorithm>
#include <memory>

#include "base/compression.h"
#include "base/status.h"
#include "base/worker_pool.h"

namespace gfxdepot::artifact {

int WorkerCount() { return std::clamp(CoreCount(), 2, 8); }

char* PieceBuffer() {
  thread_local const auto buffer =
      std::make_unique_for_overwrite<char[]>(kMaxPieceSize);
  return buffer.get();
}

absl::StatusOr<File> OpenScratchFile() {
  // O_TMPFILE would do, but not every file system has it.
  const absl::StatusOr<TempFolder> folder = TempFolder::Create();
  RETURN_IF_ERROR(ScratchError(folder.status()));
  return File::Open(folder->path() / "scratch", O_RDWR | O_CREAT | O_EXCL,
                    0600);
}

absl::StatusOr<TempFolder> DraftFolderFor(const Path& file) {
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  RETURN_IF_ERROR(MakeFolders(folder));
  return TempFolder::CreateIn(folder);
}

absl::Status ScratchError(const absl::Status& status) {
  return Annotate(
      status,
      "no room for a temporary file (set TMPDIR to a folder that has some)");
}

}  // namespace gfxdepot::artifact
