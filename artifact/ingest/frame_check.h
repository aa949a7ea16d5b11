#ifndef GFXDEPOT_ARTIFACT_INGEST_FRAME_CHECK_H_
#define GFXDEPOT_ARTIFACT_INGEST_FRAME_CHECK_H_

#include <deque>
#include <future>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "artifact/formats/scanners.h"
#include "artifact/pieces.h"
#include "base/worker_pool.h"

namespace gfxdepot::artifact {

// Holds the frames that a cut gets against the entries that the whole has, as a
// scan expands those. Other threads expand the frames meanwhile.
class FrameCheck final : public Divider {
 public:
  FrameCheck(const v1::FileFacts& claimed, PieceSource& source)
      : claimed_(claimed), source_(source) {}

  bool Divides(int index, const v1::CodeUnit& bundle) override;
  void Take(int entry, absl::string_view bytes) override;

  // The source's failure.
  const absl::Status& status() const { return status_; }
  bool agrees() const { return agrees_; }

 private:
  struct Frame {
    int entry;
    const v1::FilePiece* piece;
    std::future<absl::StatusOr<std::string>> plain = {};
  };

  bool HasNext(int entry) const;
  // False if that entry has no further frame, or a malformed one.
  bool OpenNext(int entry);

  const v1::FileFacts& claimed_;
  PieceSource& source_;
  // Those of this bundle that are still to come, in the scan's order.
  std::deque<Frame> frames_;
  std::string plain_;
  // Of `plain_`.
  absl::string_view rest_;
  bool agrees_ = true;
  absl::Status status_;
  std::optional<WorkerPool> workers_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_FRAME_CHECK_H_
