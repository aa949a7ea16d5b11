#include "artifact/scratch.h"

#include <algorithm>
#include <memory>

#include "base/compression.h"
#include "base/status.h"
#include "os/machine.h"

namespace gfxdepot::artifact {

int WorkerCount() { return std::clamp(CoreCount(), 2, 8); }

char* PieceBuffer() {
  thread_local const auto buffer =
      std::make_unique_for_overwrite<char[]>(kMaxPieceSize);
  return buffer.get();
}

absl::StatusOr<File> OpenScratchFile() {
  absl::StatusOr<File> file = File::CreateScratch();
  RETURN_IF_ERROR(ScratchError(file.status()));
  return file;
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
