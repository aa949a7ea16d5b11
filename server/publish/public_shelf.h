// What a visitor, a caller with no token, may download: the builds that the
// download page of a public channel would give to some GPU.
//
// Whatever is not among them gets the one error NeedsToken, so a visitor cannot
// tell what is private from what does not exist.

#ifndef GFXDEPOT_SERVER_PUBLISH_PUBLIC_SHELF_H_
#define GFXDEPOT_SERVER_PUBLISH_PUBLIC_SHELF_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "base/digest.h"
#include "proto/resolution.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// See policy::PublicStock. The channel need not be public.
absl::StatusOr<policy::Stock> PublicStock(const Call& call,
                                          const std::string& channel);

// Without the builds that are withheld from all, and with no reason, no ruling
// and no catalog id.
absl::StatusOr<v1::Offer> PublicOffer(const Call& call,
                                      const std::string& channel);

// Fails unless the artifact is in the public offer of some channel.
absl::Status CheckIsPublic(const Call& call, const std::string& artifact_id);

struct PieceList {
  std::vector<Digest> sorted;
};

size_t BytesOf(const PieceList& list);

// Knows which pieces an artifact has, as the catalog does not. Thread-safe.
class PublicPieces {
 public:
  // Fails unless the artifact is public, and has all these pieces.
  absl::Status Check(const Call& call, const std::string& artifact_id,
                     absl::Span<const Digest> digests);

 private:
  absl::StatusOr<std::shared_ptr<const PieceList>> ListOf(
      const Blobs& blobs, const std::string& artifact_id);

  // Held while loading, so that one manifest is in memory at a time.
  absl::Mutex loading_;
  Memo<std::string, PieceList> lists_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_PUBLIC_SHELF_H_
