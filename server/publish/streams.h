// The calls that stream manifests and pieces from the store.

#ifndef GFXDEPOT_SERVER_PUBLISH_STREAMS_H_
#define GFXDEPOT_SERVER_PUBLISH_STREAMS_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/digest.h"
#include "proto/artifacts.pb.h"
#include "proto/pieces.pb.h"
#include "server/backend/backend.h"
#include "server/publish/public_shelf.h"

namespace gfxdepot::server {

// A serialised GetPiecesResponse with one piece. Several of them, joined, are
// a response with all their pieces.
using EncodedPiece = std::shared_ptr<const std::string>;

// In a rollout many hosts want the same pieces at the same time. They share one
// copy of each, so memory follows the size of the cut and not of the crowd.
// Thread-safe. It keeps no piece that nobody holds.
class PiecesInFlight {
 public:
  absl::StatusOr<EncodedPiece> Get(const Blobs& blobs, const Digest& digest,
                                   absl::Time now);

 private:
  struct Entry {
    std::weak_ptr<const std::string> piece;
    absl::Time read_time;
  };

  absl::Mutex mutex_;
  absl::flat_hash_map<Digest, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  size_t sweep_at_size_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Fills in an empty message and gives true, or gives false after the last.
// A slow reader so holds one message's memory, and no thread.
template <typename Message>
using Stream = std::function<absl::StatusOr<bool>(Message&)>;

absl::StatusOr<Stream<std::vector<EncodedPiece>>> GetPieces(
    const Call& call, const v1::GetPiecesRequest& request,
    PiecesInFlight& in_flight, PublicPieces& public_pieces);

absl::StatusOr<Stream<v1::GetManifestResponse>> GetManifest(
    const Call& call, const v1::GetManifestRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_STREAMS_H_
