#include "artifact/ingest/piece_spool.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "artifact/scratch.h"
#include "base/compression.h"
#include "base/status.h"

namespace gfxdepot::artifact {

absl::StatusOr<std::unique_ptr<PieceSpool>> PieceSpool::Create() {
  ASSIGN_OR_RETURN(File file, OpenScratchFile());
  return std::make_unique<PieceSpool>(std::move(file));
}

absl::Status PieceSpool::Put(const Digest& digest, absl::string_view content) {
  const std::string frame = Compress(content);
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
