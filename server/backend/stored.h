// Reading pieces and manifests from the store.

#ifndef GFXDEPOT_SERVER_BACKEND_STORED_H_
#define GFXDEPOT_SERVER_BACKEND_STORED_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"
#include "base/compression.h"
#include "store/store.h"

namespace gfxdepot::server {

using store::BlobKind;

// Above zstd's worst case for a piece.
inline constexpr size_t kMaxFrameSize = kMaxPieceSize + kMaxPieceSize / 64;

// The frame of a piece or a manifest that something needs, so its absence is
// kDataLoss.
absl::StatusOr<std::string> GetNeeded(store::Store& store, BlobKind kind,
                                      const Digest& digest);

// The same, and kDataLoss unless its content has that digest.
absl::StatusOr<std::string> GetVerified(store::Store& store, BlobKind kind,
                                        const Digest& digest);

// Verified. kDataLoss if it is missing or damaged.
absl::StatusOr<artifact::Manifest> LoadManifest(store::Store& store,
                                                const std::string& artifact_id);

// Whether a failure to load a piece or a manifest is that blob's own, so that
// work on the others can go on.
bool IsUnreadable(const absl::Status& status);

std::vector<Digest> DigestsOf(const artifact::Manifest& manifest);

// Thread-safe.
class StoredPieces final : public artifact::PieceSource {
 public:
  explicit StoredPieces(store::Store& store) : store_(store) {}

  absl::Status Fetch(absl::Span<const Digest> digests, Take take) override;

 private:
  store::Store& store_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_BACKEND_STORED_H_
