#include "server/publish/download_handlers.h"

#include <utility>

#include "server/backend/request.h"
#include "server/backend/stored.h"

namespace gfxdepot::server {
namespace {

// Large enough to hide the cost of a message, small enough for hundreds of
// downloads at once.
constexpr size_t kMessageSize = size_t{256} << 10;

}  // namespace

absl::StatusOr<Stream<std::vector<EncodedPiece>>> GetPieces(
    const Call& call, const v1::GetPiecesRequest& request,
    PiecesInFlight& in_flight) {
  ASSIGN_OR_RETURN(auto digests, ParseDigests(request.digests()));
  return
      [&backend = call.backend, &in_flight, digests = std::move(digests),
       next = size_t{0}](
          std::vector<EncodedPiece>& message) mutable -> absl::StatusOr<bool> {
        size_t size = 0;
        while (size < kMessageSize && next < digests.size()) {
          ASSIGN_OR_RETURN(
              message.emplace_back(),
              in_flight.Get(backend.store(), digests[next++], backend.Now()));
          size += message.back()->size();
        }
        backend.activity().sent_bytes += size;
        return !message.empty();
      };
}

absl::StatusOr<Stream<v1::GetManifestResponse>> GetManifest(
    const Call& call, const v1::GetManifestRequest& request) {
  ASSIGN_OR_RETURN(const Digest id, Digest::FromHex(request.artifact_id()));
  RETURN_IF_ERROR(policy::FindArtifact(call.listing(), id.hex()).status());
  ASSIGN_OR_RETURN(
      std::string frame,
      GetNeeded(call.backend.store(), store::BlobKind::kManifest, id));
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
