// Handlers of the calls that stream from the store.

#ifndef GFXDEPOT_SERVER_CORE_DOWNLOADS_H_
#define GFXDEPOT_SERVER_CORE_DOWNLOADS_H_

#include <functional>

#include "proto/artifacts.pb.h"
#include "proto/pieces.pb.h"
#include "server/core/backend.h"

namespace gfxdepot::server {

// Fills in an empty message and gives true, or gives false after the last.
// A slow reader so holds one message's memory, and no thread.
template <typename Message>
using Stream = std::function<absl::StatusOr<bool>(Message&)>;

absl::StatusOr<Stream<v1::GetPiecesResponse>> GetPieces(
    const Call& call, const v1::GetPiecesRequest& request);

absl::StatusOr<Stream<v1::GetManifestResponse>> GetManifest(
    const Call& call, const v1::GetManifestRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_CORE_DOWNLOADS_H_
