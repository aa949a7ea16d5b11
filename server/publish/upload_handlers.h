// Handlers of the calls by which an artifact comes in.

#ifndef GFXDEPOT_SERVER_PUBLISH_UPLOAD_HANDLERS_H_
#define GFXDEPOT_SERVER_PUBLISH_UPLOAD_HANDLERS_H_

#include "proto/artifacts.pb.h"
#include "proto/pieces.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::StartUploadResponse> StartUpload(
    const Call& call, const v1::StartUploadRequest& request);

absl::StatusOr<v1::EndUploadResponse> EndUpload(
    const Call& call, const v1::EndUploadRequest& request);

absl::StatusOr<v1::FindMissingPiecesResponse> FindMissingPieces(
    const Call& call, const v1::FindMissingPiecesRequest& request);

absl::StatusOr<v1::PutPiecesResponse> PutPieces(
    const Call& call, const v1::PutPiecesRequest& request);

// `request` is the whole stream, joined. The steps are ordered so that a crash
// or a collection at any point leaves the artifact whole or absent:
//   1. Claim the manifest and its pieces. No collection takes them from here
//   on.
//   2. See that all pieces are stored, and hold the code that it claims.
//   3. Store the manifest.
//   4. In one transaction, if the claims still stand, add the rows.
absl::StatusOr<v1::CommitArtifactResponse> CommitArtifact(
    const Call& call, const v1::CommitArtifactRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_UPLOAD_HANDLERS_H_
