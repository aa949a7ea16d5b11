#include <algorithm>

#include "artifact/ingest/claims.h"
#include "artifact/limits.h"
#include "artifact/signature.h"
#include "base/compression.h"
#include "db/uploads.h"
#include "server/access/access.h"
#include "server/backend/change.h"
#include "server/backend/request.h"
#include "server/publish/parts.h"
#include "server/publish/publish_handlers.h"

namespace gfxdepot::server {
namespace {

constexpr int kMaxSignatures = 32;

absl::Time LeaseEnd(const Call& call) {
  return call.backend.Now() + call.backend.settings().upload_lease;
}

absl::Status CheckUploadId(const std::string& id) {
  return CheckIdentifier("started upload", id);
}

// Keeps the digests from collection, and renews the lease.
absl::Status Claim(const Call& call, const std::string& upload_id,
                   absl::Span<const Digest> digests) {
  RETURN_IF_ERROR(CheckUploadId(upload_id));
  return call.backend.catalog().Write([&](db::Sql& sql) {
    return db::RenewUpload(sql, upload_id, digests, LeaseEnd(call));
  });
}

// Checks and counts the frame of a piece.
absl::Status TakeFrame(const Call& call, const Digest& digest,
                       absl::string_view frame) {
  RETURN_IF_ERROR(
      CheckCount("bytes of one frame", frame.size(), kMaxFrameSize));
  RETURN_IF_ERROR(Verify({BlobKind::kPiece, digest}, frame));
  call.backend.activity().received_bytes += frame.size();
  return absl::OkStatus();
}

absl::StatusOr<artifact::Manifest> CheckedManifest(
    const Call& call, const v1::CommitArtifactRequest& request,
    const std::string& frame, const std::string& channel) {
  std::string bytes;
  RETURN_IF_ERROR(
      Annotate(Decompress(frame, artifact::kMaxManifestSize, bytes).status(),
               "the manifest"));
  ASSIGN_OR_RETURN(auto manifest, artifact::Manifest::Parse(std::move(bytes)));
  RETURN_IF_ERROR(artifact::CheckUploadedSummary(manifest));
  RETURN_IF_ERROR(artifact::CheckPublishable(manifest.summary()));
  RETURN_IF_ERROR(CheckScope(*call.caller, channel, manifest.summary().name()));
  RETURN_IF_ERROR(
      CheckCount("signatures", request.signatures_size(), kMaxSignatures));
  for (const v1::Signature& signature : request.signatures()) {
    RETURN_IF_ERROR(artifact::CheckSignature(manifest.id(), signature));
  }
  return manifest;
}

// Steps 1 to 3. Returns the pieces that are missing.
absl::StatusOr<std::vector<Digest>> StoreManifest(
    const Call& call, const std::string& upload_id, const std::string& frame,
    const artifact::Manifest& manifest) {
  Blobs blobs = call.backend.blobs();
  std::vector<Digest> digests = DigestsOf(manifest);
  digests.push_back(manifest.id());
  RETURN_IF_ERROR(Claim(call, upload_id, digests));
  digests.pop_back();
  ASSIGN_OR_RETURN(auto missing, blobs.Missing(BlobKind::kPiece, digests));
  if (!missing.empty()) return missing;
  call.backend.activity().received_bytes += frame.size();
  // So a commit that a proxy has cut off is quick when it comes again.
  if (!call.listing().artifacts.contains(manifest.summary().id())) {
    RETURN_IF_ERROR(artifact::CheckClaims(manifest, blobs));
  }
  RETURN_IF_ERROR(blobs.Put(BlobKind::kManifest, {{manifest.id(), frame}}));
  return missing;
}

// Returns whether the artifact is new.
absl::StatusOr<bool> AddArtifact(Edit& edit, const v1::ArtifactSummary& summary,
                                 const v1::CommitArtifactRequest& request) {
  const bool created = !edit.listing.artifacts.contains(summary.id());
  policy::ListedArtifact& artifact =
      created ? policy::AddArtifact(
                    edit.listing,
                    std::make_shared<const v1::ArtifactSummary>(summary))
              : edit.listing.artifacts.at(summary.id());
  if (created) {
    ASSIGN_OR_RETURN(artifact.sequence,
                     db::Advance(edit.sql, db::Counter::kSequence));
    *artifact.record.mutable_create_time() = ToTimestamp(edit.now);
    artifact.record.set_uploader(edit.deed.actor);
  }
  for (const v1::Signature& signature : request.signatures()) {
    if (std::ranges::count(artifact.record.signatures(), signature.public_key(),
                           &v1::Signature::public_key) == 0) {
      *artifact.record.add_signatures() = signature;
    }
  }
  RETURN_IF_ERROR(CheckCount("signatures", artifact.record.signatures_size(),
                             kMaxSignatures));
  return created;
}

}  // namespace

absl::StatusOr<v1::StartUploadResponse> StartUpload(
    const Call& call, const v1::StartUploadRequest& request) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(request.channel()));
  RETURN_IF_ERROR(CheckScope(*call.caller, channel, ""));
  v1::StartUploadResponse response;
  response.set_upload_id(RandomHex(16));
  response.set_lease_seconds(
      absl::ToInt64Seconds(call.backend.settings().upload_lease));
  RETURN_IF_ERROR(call.backend.catalog().Write([&](db::Sql& sql) {
    RETURN_IF_ERROR(db::CloseExpiredUploads(sql, call.backend.Now()));
    return db::OpenUpload(sql, response.upload_id(), /*claims_all=*/false,
                          LeaseEnd(call));
  }));
  return response;
}

absl::StatusOr<v1::EndUploadResponse> EndUpload(
    const Call& call, const v1::EndUploadRequest& request) {
  RETURN_IF_ERROR(CheckUploadId(request.upload_id()));
  RETURN_IF_ERROR(
      call.backend.catalog().Write(db::CloseUpload, request.upload_id()));
  return v1::EndUploadResponse();
}

absl::StatusOr<v1::FindMissingPiecesResponse> FindMissingPieces(
    const Call& call, const v1::FindMissingPiecesRequest& request) {
  ASSIGN_OR_RETURN(const auto digests, ParseDigests(request.digests()));
  RETURN_IF_ERROR(Claim(call, request.upload_id(), digests));
  ASSIGN_OR_RETURN(const auto missing,
                   call.backend.blobs().Missing(BlobKind::kPiece, digests));
  v1::FindMissingPiecesResponse response;
  for (const Digest& digest : missing) response.add_digests(digest.bytes());
  return response;
}

absl::StatusOr<v1::PutPiecesResponse> PutPieces(
    const Call& call, const v1::PutPiecesRequest& request) {
  RETURN_IF_ERROR(CheckCount("pieces", request.pieces_size(), kMaxBatch));
  const Blobs blobs = call.backend.blobs();
  std::vector<Blobs::Frame> frames;
  for (const v1::Piece& piece : request.pieces()) {
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(piece.digest()));
    if (piece.part_ids().empty()) {
      RETURN_IF_ERROR(TakeFrame(call, digest, piece.frame()));
      frames.emplace_back(digest, piece.frame());
      continue;
    }
    // Stored at once, so that a small request holds little memory.
    ASSIGN_OR_RETURN(std::string frame,
                     JoinParts(call, piece.part_ids(), kMaxFrameSize));
    frame += piece.frame();
    RETURN_IF_ERROR(TakeFrame(call, digest, frame));
    RETURN_IF_ERROR(blobs.Put(BlobKind::kPiece, {{digest, frame}}));
    DropParts(call, piece.part_ids());
  }
  RETURN_IF_ERROR(blobs.Put(BlobKind::kPiece, frames));
  return v1::PutPiecesResponse();
}

absl::StatusOr<v1::CommitArtifactResponse> CommitArtifact(
    const Call& call, const v1::CommitArtifactRequest& request) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(request.channel()));
  ASSIGN_OR_RETURN(
      std::string frame,
      JoinParts(call, request.manifest_part_ids(), artifact::kMaxManifestSize));
  frame += request.manifest_part();
  ASSIGN_OR_RETURN(const artifact::Manifest manifest,
                   CheckedManifest(call, request, frame, channel));
  const bool for_real = !request.options().validate_only();
  v1::CommitArtifactResponse response;
  if (for_real) {
    ASSIGN_OR_RETURN(const auto missing,
                     StoreManifest(call, request.upload_id(), frame, manifest));
    for (const Digest& digest : missing) {
      response.add_missing_digests(digest.bytes());
    }
    if (!missing.empty()) return response;
  }
  const auto add_rows = [&](Edit& edit) -> absl::Status {
    if (for_real) {
      RETURN_IF_ERROR(
          db::RenewUpload(edit.sql, request.upload_id(), {}, LeaseEnd(call)));
    }
    ASSIGN_OR_RETURN(const bool created,
                     AddArtifact(edit, manifest.summary(), request));
    response.set_created(created);
    edit.deed.action = "upload";
    return Publish(edit, manifest.summary().id(), channel,
                   request.skip_rollout());
  };
  ASSIGN_OR_RETURN(*response.mutable_change(),
                   ApplyChange(call, request.options(), add_rows));
  DropParts(call, request.manifest_part_ids());
  return response;
}

}  // namespace gfxdepot::server
