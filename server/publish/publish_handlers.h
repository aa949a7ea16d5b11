// Handlers by which artifacts come in, and channels offer them.

#ifndef GFXDEPOT_SERVER_PUBLISH_PUBLISH_HANDLERS_H_
#define GFXDEPOT_SERVER_PUBLISH_PUBLISH_HANDLERS_H_

#include "proto/admin.pb.h"
#include "proto/artifacts.pb.h"
#include "proto/channels.pb.h"
#include "proto/pieces.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// upload_handlers.cc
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
//   1. Claim the manifest and its pieces, so that no collection takes them.
//   2. See that all pieces are stored, and hold the code that it claims.
//   3. Store the manifest.
//   4. In one transaction, if the claims still stand, add the rows.
absl::StatusOr<v1::CommitArtifactResponse> CommitArtifact(
    const Call& call, const v1::CommitArtifactRequest& request);

// artifact_handlers.cc
absl::StatusOr<v1::Artifact> GetArtifact(const Call& call,
                                         const v1::GetArtifactRequest& request);

absl::StatusOr<v1::ListArtifactsResponse> ListArtifacts(
    const Call& call, const v1::ListArtifactsRequest& request);

absl::StatusOr<v1::ArtifactDiff> DiffArtifacts(
    const Call& call, const v1::DiffArtifactsRequest& request);

absl::StatusOr<v1::ChangeResponse> DeleteArtifact(
    const Call& call, const v1::DeleteArtifactRequest& request);

// channel_handlers.cc
absl::StatusOr<v1::ListChannelsResponse> ListChannels(
    const Call& call, const v1::ListChannelsRequest& request);

absl::StatusOr<v1::Channel> UpdateChannel(
    const Call& call, const v1::UpdateChannelRequest& request);

absl::StatusOr<v1::Offer> GetOffer(const Call& call,
                                   const v1::GetOfferRequest& request);

absl::StatusOr<v1::Resolution> Resolve(const Call& call,
                                       const v1::ResolveRequest& request);

absl::StatusOr<v1::ChangeResponse> Promote(const Call& call,
                                           const v1::PromoteRequest& request);

absl::StatusOr<v1::ChangeResponse> Withdraw(const Call& call,
                                            const v1::WithdrawRequest& request);

absl::StatusOr<v1::ChangeResponse> SetBlock(const Call& call,
                                            const v1::SetBlockRequest& request);

// rule_handlers.cc
absl::StatusOr<v1::GpuRules> GetRules(const Call& call,
                                      const v1::GetRulesRequest& request);

absl::StatusOr<v1::ChangeResponse> UpdateRules(
    const Call& call, const v1::UpdateRulesRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_PUBLISH_HANDLERS_H_
