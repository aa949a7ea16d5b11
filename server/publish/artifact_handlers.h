// Handlers that describe and delete artifacts.

#ifndef GFXDEPOT_SERVER_PUBLISH_ARTIFACT_HANDLERS_H_
#define GFXDEPOT_SERVER_PUBLISH_ARTIFACT_HANDLERS_H_

#include "proto/artifacts.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::Artifact> GetArtifact(const Call& call,
                                         const v1::GetArtifactRequest& request);

absl::StatusOr<v1::ListArtifactsResponse> ListArtifacts(
    const Call& call, const v1::ListArtifactsRequest& request);

absl::StatusOr<v1::ArtifactDiff> DiffArtifacts(
    const Call& call, const v1::DiffArtifactsRequest& request);

absl::StatusOr<v1::ChangeResponse> DeleteArtifact(
    const Call& call, const v1::DeleteArtifactRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_ARTIFACT_HANDLERS_H_
