// Handlers of the calls that stream from the store.

#ifndef GFXDEPOT_SERVER_PUBLISH_DOWNLOAD_HANDLERS_H_
#define GFXDEPOT_SERVER_PUBLISH_DOWNLOAD_HANDLERS_H_

#include <functional>
#include <vector>

#include "proto/artifacts.pb.h"
#include "proto/pieces.pb.h"
#include "server/backend/backend.h"
#include "server/publish/pieces_in_flight.h"

namespace gfxdepot::server {

// Fills in an empty message and gives true, or gives false after the last.
// A slow reader so holds one message's memory, and no thread.
template <typename Message>
using Stream = std::function<absl::StatusOr<bool>(Message&)>;

absl::StatusOr<Stream<std::vector<EncodedPiece>>> GetPieces(
    const Call& call, const v1::GetPiecesRequest& request,
    PiecesInFlight& in_flight);

absl::StatusOr<Stream<v1::GetManifestResponse>> GetManifest(
    const Call& call, const v1::GetManifestRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_DOWNLOAD_HANDLERS_H_
