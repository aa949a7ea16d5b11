// Pieces and manifests by digest, at the names where they are safe.
//
// A delete cannot be called back: the replica that sends it may freeze first,
// and S3 may apply it after the sender has given up. So whoever deletes a name
// first fences it in the catalog, and a digest lies at its first generation
// that has no fence. An upload thus neither trusts nor waits for a name that
// may still be struck. While an upload or an artifact needs a digest, only
// `fsck` changes its fences, so its place is stable.

#ifndef GFXDEPOT_SERVER_BACKEND_BLOBS_H_
#define GFXDEPOT_SERVER_BACKEND_BLOBS_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"
#include "base/compression.h"
#include "db/sql/database.h"
#include "store/store.h"

namespace gfxdepot::server {

using store::BlobKind;

// Above zstd's worst case for a piece.
inline constexpr size_t kMaxFrameSize = kMaxPieceSize + kMaxPieceSize / 64;

// This replica's copy of the catalog's fences. Thread-safe.
class Fences {
 public:
  explicit Fences(db::Database& catalog) : catalog_(catalog) {}

  // Takes in all that any replica has committed. Not within a write.
  absl::Status Refresh();

  store::Key PlaceOf(BlobKind kind, const Digest& digest) const;

 private:
  db::Database& catalog_;
  // Held while loading, so that an older state never replaces a newer one.
  absl::Mutex loading_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  int64_t version_ ABSL_GUARDED_BY(mutex_) = -1;
  absl::flat_hash_set<std::string> names_ ABSL_GUARDED_BY(mutex_);
};

// A view that is cheap to make. Thread-safe.
class Blobs final : public artifact::PieceSource {
 public:
  // A digest, and a frame whose content has it.
  using Frame = std::pair<Digest, absl::string_view>;

  Blobs(Fences& fences, store::Store& store) : fences_(fences), store_(store) {}

  // See Store::ForUpkeep.
  Blobs ForUpkeep() const { return {fences_, store_.ForUpkeep()}; }

  // These two hold for digests that the caller has claimed.
  absl::StatusOr<std::vector<Digest>> Missing(
      BlobKind kind, absl::Span<const Digest> digests) const;
  absl::Status Put(BlobKind kind, absl::Span<const Frame> frames) const;

  // The frame of something that is needed, so its absence is kDataLoss.
  absl::StatusOr<std::string> Get(BlobKind kind, const Digest& digest) const;

  // The same, and kDataLoss unless its content has that digest.
  absl::StatusOr<std::string> GetVerified(BlobKind kind,
                                          const Digest& digest) const;

  // Verified. kDataLoss if it is missing or damaged.
  absl::StatusOr<artifact::Manifest> LoadManifest(
      const std::string& artifact_id) const;

  absl::Status Fetch(absl::Span<const Digest> digests, Take take) override;

 private:
  Fences& fences_;
  store::Store& store_;
};

// kDataLoss, with the reason DAMAGED_DATA, unless the frame is that key's.
absl::Status Verify(const store::Key& key, absl::string_view frame);

// Whether a failure to load a piece or a manifest is that blob's own, so that
// work on the others can go on.
bool IsUnreadable(const absl::Status& status);

std::vector<Digest> DigestsOf(const artifact::Manifest& manifest);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_BACKEND_BLOBS_H_
