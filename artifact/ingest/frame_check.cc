#include "artifact/ingest/frame_check.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "artifact/manifest.h"
#include "base/compression.h"
#include "base/status.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kFramesAtOnce = 3;

// Empty unless it is one frame, of the size that the manifest gives it.
absl::StatusOr<std::string> Expand(Piece piece, PieceSource* source) {
  std::string frame;
  RETURN_IF_ERROR(source->Fetch(
      {piece.digest}, [&](const Digest&, const std::string& stored) {
        return Decompress(stored, kMaxPieceSize, frame).status();
      }));
  std::string plain;
  if (frame.size() != piece.size ||
      !Decompress(frame, kMaxPieceSize, plain).ok()) {
    plain.clear();
  }
  return plain;
}

}  // namespace

bool FrameCheck::Divides(int index, const v1::CodeUnit& bundle) {
  frames_.clear();
  if (index >= claimed_.units_size()) return false;
  const v1::CodeUnit& unit = claimed_.units(index);
  if (unit.room() == 0 || unit.entries_size() != bundle.entries_size()) {
    return false;
  }
  if (!workers_) workers_.emplace(/*threads=*/2, kFramesAtOnce);
  for (const int entry : EntriesByOffset(bundle)) {
    for (const v1::FilePiece& piece : unit.entries(entry).frames()) {
      frames_.push_back({entry, &piece});
    }
  }
  return true;
}

void FrameCheck::Take(int entry, absl::string_view bytes) {
  if (bytes.empty()) agrees_ = agrees_ && rest_.empty() && !HasNext(entry);
  while (agrees_ && !bytes.empty()) {
    if (rest_.empty()) agrees_ = OpenNext(entry);
    const size_t size = std::min(rest_.size(), bytes.size());
    agrees_ = agrees_ && rest_.substr(0, size) == bytes.substr(0, size);
    rest_.remove_prefix(size);
    bytes.remove_prefix(size);
  }
}

bool FrameCheck::HasNext(int entry) const {
  return !frames_.empty() && frames_.front().entry == entry;
}

bool FrameCheck::OpenNext(int entry) {
  if (!HasNext(entry)) return false;
  for (size_t i = 0; i < std::min(kFramesAtOnce, frames_.size()); ++i) {
    Frame& frame = frames_[i];
    if (frame.plain.valid()) continue;
    const auto task =
        std::make_shared<std::packaged_task<absl::StatusOr<std::string>()>>(
            std::bind_front(Expand, PieceOf(*frame.piece), &source_));
    frame.plain = task->get_future();
    workers_
        ->Submit([task] {
          (*task)();
          return absl::OkStatus();
        })
        .IgnoreError();
  }
  absl::StatusOr<std::string> plain = frames_.front().plain.get();
  frames_.pop_front();
  status_ = plain.status();
  plain_ = std::move(plain).value_or("");
  rest_ = plain_;
  return !rest_.empty();
}

}  // namespace gfxdepot::artifact
