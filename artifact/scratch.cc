#include "artifact/scratch.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "os/machine.h"

namespace gfxdepot::artifact {

int WorkerCount() { return std::clamp(CoreCount(), 2, 8); }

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

absl::StatusOr<std::unique_ptr<PieceSpool>> PieceSpool::Create() {
  ASSIGN_OR_RETURN(File file, OpenScratchFile());
  return std::make_unique<PieceSpool>(std::move(file));
}

absl::Status PieceSpool::Put(const Digest& digest, absl::string_view content) {
  const std::string frame = CompressPiece(content);
  const absl::MutexLock lock(&mutex_);
  if (places_.contains(digest)) return absl::OkStatus();
  RETURN_IF_ERROR(ScratchError(file_.WriteAt(end_, frame)));
  places_.emplace(digest, Place{end_, frame.size()});
  end_ += frame.size();
  return absl::OkStatus();
}

absl::Status PieceSpool::Fetch(absl::Span<const Digest> digests, Take take) {
  for (const Digest& digest : digests) {
    absl::ReleasableMutexLock lock(&mutex_);
    const auto found = places_.find(digest);
    if (found == places_.end()) {
      return absl::NotFoundError(
          absl::StrCat("there is no piece ", digest.hex()));
    }
    const Place place = found->second;
    lock.Release();
    std::string frame(place.size, '\0');
    RETURN_IF_ERROR(file_.ReadAt(place.offset, frame.data(), frame.size()));
    RETURN_IF_ERROR(take(digest, std::move(frame)));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::artifact
