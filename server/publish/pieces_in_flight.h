// In a rollout many hosts want the same pieces at the same time. They share one
// copy of each, so memory follows the size of the cut and not of the crowd.

#ifndef GFXDEPOT_SERVER_PUBLISH_PIECES_IN_FLIGHT_H_
#define GFXDEPOT_SERVER_PUBLISH_PIECES_IN_FLIGHT_H_

#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/digest.h"
#include "store/store.h"

namespace gfxdepot::server {

// A serialised GetPiecesResponse with one piece. Several of them, joined, are
// a response with all their pieces.
using EncodedPiece = std::shared_ptr<const std::string>;

// Thread-safe. It keeps no piece that nobody holds.
class PiecesInFlight {
 public:
  absl::StatusOr<EncodedPiece> Get(store::Store& store, const Digest& digest,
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

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_PIECES_IN_FLIGHT_H_
