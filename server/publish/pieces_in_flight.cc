#include "server/publish/pieces_in_flight.h"

#include "base/status.h"
#include "proto/pieces.pb.h"
#include "server/backend/stored.h"

namespace gfxdepot::server {
namespace {

// So that a stalled reader cannot keep a damaged piece in use once it is
// healed.
constexpr absl::Duration kSharedFor = absl::Seconds(10);

}  // namespace

absl::StatusOr<EncodedPiece> PiecesInFlight::Get(store::Store& store,
                                                 const Digest& digest,
                                                 absl::Time now) {
  {
    const absl::MutexLock lock(&mutex_);
    const auto known = entries_.find(digest);
    if (known != entries_.end() && now - known->second.read_time < kSharedFor) {
      if (EncodedPiece shared = known->second.piece.lock()) return shared;
    }
  }

  v1::GetPiecesResponse message;
  v1::Piece& piece = *message.add_pieces();
  piece.set_digest(digest.bytes());
  ASSIGN_OR_RETURN(*piece.mutable_frame(),
                   GetNeeded(store, store::BlobKind::kPiece, digest));
  EncodedPiece encoded =
      std::make_shared<const std::string>(message.SerializeAsString());

  const absl::MutexLock lock(&mutex_);
  entries_[digest] = {encoded, now};
  if (entries_.size() >= sweep_at_size_) {
    absl::erase_if(entries_, [](const auto& entry) {
      return entry.second.piece.expired();
    });
    sweep_at_size_ = 2 * entries_.size() + 1024;
  }
  return encoded;
}

}  // namespace gfxdepot::server
