#include "artifact/ingest/piece_maker.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "artifact/formats/names.h"
#include "artifact/formats/scan.h"
#include "artifact/ingest/splitter.h"
#include "artifact/layout.h"
#include "artifact/scratch.h"
#include "base/compression.h"
#include "base/status.h"
#include "os/this_process.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kWindowSize = 2 * kSplitLookahead;
// The frame of this much is a piece, even if it does not compress.
constexpr size_t kMostInFrame = size_t{3} << 20;

// Adds the entry's pieces. `view` gives a range of the content, and `store`
// sees to the digest of each piece that is not zeros.
absl::Status AddPieces(
    v1::FileEntry& entry,
    absl::FunctionRef<absl::StatusOr<absl::string_view>(uint64_t, size_t)> view,
    absl::FunctionRef<absl::Status(uint64_t, v1::FilePiece&)> store) {
  uint64_t offset = 0;
  for (const uint64_t end : SpanEnds(entry)) {
    v1::FilePiece* hole = nullptr;
    while (offset < end) {
      ASSIGN_OR_RETURN(
          const absl::string_view data,
          view(offset, std::min<uint64_t>(end - offset, kSplitLookahead)));
      const Split split = NextSplit(data);
      v1::FilePiece* piece =
          split.zeros && hole != nullptr ? hole : entry.add_pieces();
      piece->set_size(piece->size() + split.size);
      hole = split.zeros ? piece : nullptr;
      if (!split.zeros) RETURN_IF_ERROR(store(offset, *piece));
      offset += split.size;
    }
  }
  return absl::OkStatus();
}

}  // namespace

// Compresses the entries of one file's bundles, each by itself.
class PieceMaker::Framer final : public Divider {
 public:
  explicit Framer(PieceMaker& maker) : maker_(maker) {}

  bool Divides(int index, const v1::CodeUnit& bundle) override {
    unit_ = index;
    std::set<gpu::Processor> processors;
    uint64_t size = 0;
    for (const v1::CodeEntry& entry : bundle.entries()) {
      const std::optional<gpu::Target> target = ParseTarget(entry.id());
      if (target) processors.insert(target->processor());
      size += entry.size();
    }
    if (processors.size() < 2) return false;
    // So large a window is not taken from the heap, but comes on top of it.
    if (size > kLargeBundle) TrimHeaps();
    return true;
  }

  void Take(int entry, absl::string_view bytes) override {
    pending_.append(bytes.data(), bytes.size());
    while (pending_.size() >= (bytes.empty() ? 1 : kMostInFrame)) {
      const size_t size =
          NextSplit(absl::string_view(pending_).substr(0, kMostInFrame)).size;
      std::string plain = pending_.substr(0, size);
      pending_.erase(0, size);
      v1::FilePiece& piece = *(*frames_)[{unit_, entry}].Add();
      status_.Update(maker_.workers_.Submit(
          [&maker = maker_, &piece, owner = frames_, plain = std::move(plain)] {
            const std::string frame = Compress(plain, Effort::kLight);
            piece.set_size(frame.size());
            return maker.Store(frame, piece);
          }));
    }
  }

  // The pieces keep their addresses, so their tasks may still run.
  absl::Status MoveTo(v1::FileFacts& facts) {
    for (auto& [place, frames] : *frames_) {
      const auto [unit, entry] = place;
      if (unit >= facts.units_size() || facts.units(unit).room() == 0) continue;
      facts.mutable_units(unit)->mutable_entries(entry)->mutable_frames()->Swap(
          &frames);
    }
    return status_;
  }

 private:
  // By the indexes of the unit and of the entry.
  using Frames = std::map<std::pair<int, int>,
                          google::protobuf::RepeatedPtrField<v1::FilePiece>>;

  PieceMaker& maker_;
  const std::shared_ptr<Frames> frames_ = std::make_shared<Frames>();
  int unit_ = 0;
  std::string pending_;
  absl::Status status_;
};

PieceMaker::PieceMaker(DistinctSink& sink)
    : sink_(sink), workers_(WorkerCount(), /*backlog=*/2) {}

absl::Status PieceMaker::AddFacts(Bytes& bytes, v1::FileEntry& entry) {
  Framer framer(*this);
  ASSIGN_OR_RETURN(v1::FileFacts facts,
                   ScanFile(entry.path(), bytes, Depth::kFull, &framer));
  if (facts.ByteSizeLong() == 0) return absl::OkStatus();
  *entry.mutable_facts() = std::move(facts);
  return framer.MoveTo(*entry.mutable_facts());
}

absl::Status PieceMaker::Describe(absl::string_view content,
                                  v1::FileEntry& entry) {
  MemoryBytes bytes(content);
  RETURN_IF_ERROR(AddFacts(bytes, entry));
  return AddPieces(
      entry,
      [&](uint64_t offset, size_t size) -> absl::StatusOr<absl::string_view> {
        return content.substr(offset, size);
      },
      [&](uint64_t offset, v1::FilePiece& piece) {
        return Store(content.substr(offset, piece.size()), piece);
      });
}

absl::Status PieceMaker::Describe(Bytes& bytes, v1::FileEntry& entry) {
  RETURN_IF_ERROR(AddFacts(bytes, entry));
  // The tasks that store its pieces keep it.
  std::shared_ptr<char[]> window;
  uint64_t start = 0;
  uint64_t end = 0;
  return AddPieces(
      entry,
      [&](uint64_t offset, size_t size) -> absl::StatusOr<absl::string_view> {
        if (offset + size > end) {
          start = offset;
          end = std::min(start + kWindowSize, entry.size());
          window.reset();
          window.reset(new char[end - start]);
          RETURN_IF_ERROR(bytes.Copy(start, window.get(), end - start));
        }
        return absl::string_view(window.get() + (offset - start), size);
      },
      [&](uint64_t offset, v1::FilePiece& piece) {
        return workers_.Submit([this, window, at = offset - start, &piece] {
          return Store({window.get() + at, piece.size()}, piece);
        });
      });
}

absl::Status PieceMaker::Store(absl::string_view content,
                               v1::FilePiece& piece) {
  const Digest digest = Digest::Of(content);
  piece.set_digest(digest.bytes());
  return sink_.Put(digest, content);
}

}  // namespace gfxdepot::artifact
