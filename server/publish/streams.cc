#include "server/publish/streams.h"

#include <utility>

#include "base/status.h"
#include "server/access/access.h"
#include "server/backend/request.h"

namespace gfxdepot::server {
namespace {

// So that a stalled reader cannot keep a damaged piece in use once it is
// healed.
constexpr absl::Duration kSharedFor = absl::Seconds(10);

// Large enough to hide the cost of a message, small enough for hundreds of
// downloads at once.
constexpr size_t kMessageSize = size_t{256} << 10;

}  // namespace

absl::StatusOr<EncodedPiece> PiecesInFlight::Get(const Blobs& blobs,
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
  ASSIGN_OR_RETURN(*piece.mutable_frame(), blobs.Get(BlobKind::kPiece, digest));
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

absl::StatusOr<Stream<std::vector<EncodedPiece>>> GetPieces(
    const Call& call, const v1::GetPiecesRequest& request,
    PiecesInFlight& in_flight, PublicPieces& public_pieces) {
  ASSIGN_OR_RETURN(auto digests, ParseDigests(request.digests()));
  if (IsVisitor(*call.caller)) {
    RETURN_IF_ERROR(public_pieces.Check(call, request.artifact_id(), digests));
  }
  return
      [&backend = call.backend, &in_flight, digests = std::move(digests),
       next = size_t{0}](
          std::vector<EncodedPiece>& message) mutable -> absl::StatusOr<bool> {
        size_t size = 0;
        while (size < kMessageSize && next < digests.size()) {
          ASSIGN_OR_RETURN(
              message.emplace_back(),
              in_flight.Get(backend.blobs(), digests[next++], backend.Now()));
          size += message.back()->size();
        }
        backend.activity().sent_bytes += size;
        return !message.empty();
      };
}

absl::StatusOr<Stream<v1::GetManifestResponse>> GetManifest(
    const Call& call, const v1::GetManifestRequest& request) {
  if (IsVisitor(*call.caller)) {
    RETURN_IF_ERROR(CheckIsPublic(call, request.artifact_id()));
  }
  ASSIGN_OR_RETURN(const Digest id, Digest::FromHex(request.artifact_id()));
  RETURN_IF_ERROR(policy::FindArtifact(call.listing(), id.hex()).status());
  ASSIGN_OR_RETURN(std::string frame,
                   call.backend.blobs().Get(BlobKind::kManifest, id));
  call.backend.activity().sent_bytes += frame.size();
  return
      [signatures = call.listing().artifacts.at(id.hex()).record.signatures(),
       frame = std::move(frame), sent = size_t{0}](
          v1::GetManifestResponse& message) mutable -> absl::StatusOr<bool> {
        if (sent == 0) *message.mutable_signatures() = signatures;
        message.set_manifest_part(frame.substr(sent, kMessageSize));
        sent += message.manifest_part().size();
        return !message.manifest_part().empty();
      };
}

}  // namespace gfxdepot::server
