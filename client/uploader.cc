#include "client/uploader.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/compression.h"
#include "base/pause.h"
#include "base/text.h"
#include "proto/pieces.pb.h"

namespace gfxdepot::client {
namespace {

// With one more piece, a batch still fits a message of 16 MiB.
constexpr size_t kBatchBytes = size_t{4} << 20;
constexpr size_t kBatchPieces = 1000;
// Senders mostly wait for the server's disk.
constexpr int kSenders = 3;
constexpr int kCommitTries = 3;

absl::StatusOr<v1::CommitArtifactResponse> SendManifest(
    FrameSender& sender, const artifact::SignedManifest& artifact,
    const Destination& destination, const std::string& upload_id,
    const CallOptions& options) {
  v1::CommitArtifactRequest request;
  request.set_upload_id(upload_id);
  request.set_channel(destination.channel);
  request.set_skip_rollout(destination.skip_rollout);
  *request.mutable_options() = destination.options;
  request.mutable_signatures()->Assign(artifact.signatures.begin(),
                                       artifact.signatures.end());
  return sender.Commit(request, Compress(artifact.manifest.bytes()), options);
}

absl::StatusOr<v1::StartUploadResponse> OpenUpload(Connection& connection,
                                                   const std::string& channel,
                                                   const CallOptions& options) {
  v1::StartUploadRequest request;
  request.set_channel(channel);
  return connection.Call<v1::StartUploadResponse>(request, options);
}

}  // namespace

absl::StatusOr<v1::CommitArtifactResponse> PreviewUpload(
    Connection& connection, const artifact::SignedManifest& artifact,
    Destination destination) {
  destination.options.set_validate_only(true);
  FrameSender sender(connection);
  return SendManifest(sender, artifact, destination, "", {});
}

absl::StatusOr<std::unique_ptr<Uploader>> Uploader::Start(
    Connection& connection, Destination destination) {
  ASSIGN_OR_RETURN(const auto upload,
                   OpenUpload(connection, destination.channel, {}));
  return std::make_unique<Uploader>(connection, std::move(destination), upload);
}

Uploader::Uploader(Connection& connection, Destination destination,
                   const v1::StartUploadResponse& upload)
    : connection_(connection),
      destination_(std::move(destination)),
      upload_id_(upload.upload_id()),
      senders_(kSenders, /*backlog=*/1) {
  const absl::Duration period =
      absl::Seconds(std::max<int64_t>(upload.lease_seconds(), 1)) / 3;
  renewer_ = std::jthread([this, period] {
    // If it fails, the commit will find out what that has cost.
    while (Pause(period, closing_.get_token())) FindMissing({}).IgnoreError();
  });
}

Uploader::~Uploader() {
  closing_.request_stop();
  renewer_.join();
  const absl::Status sent = senders_.Wait();
  // An upload that cannot be closed ends with its lease.
  if (absl::IsUnavailable(sent)) return;
  v1::EndUploadRequest request;
  request.set_upload_id(upload_id_);
  connection_
      .Call<v1::EndUploadResponse>(
          request, {.repeat = Repeat::kIfUnsent, .patience = absl::Seconds(5)})
      .IgnoreError();
}

absl::Status Uploader::Put(const Digest& digest, absl::string_view content) {
  const bool now = mostly_missing_;
  return Add({digest,
              now ? artifact::CompressPiece(content) : std::string(content),
              now});
}

absl::Status Uploader::PutFrom(artifact::PieceSource& source,
                               absl::Span<const artifact::Piece> pieces,
                               const artifact::Progress& progress) {
  constexpr size_t kStep = 128;
  uint64_t total = 0;
  for (const artifact::Piece& piece : pieces) total += piece.size;
  uint64_t done = 0;
  for (size_t at = 0; at < pieces.size(); at += kStep) {
    std::vector<Digest> digests;
    for (const artifact::Piece& piece : pieces.subspan(at, kStep)) {
      digests.push_back(piece.digest);
      done += piece.size;
    }
    ASSIGN_OR_RETURN(const std::vector<Digest> missing, FindMissing(digests));
    RETURN_IF_ERROR(
        source.Fetch(missing, [this](const Digest& digest, std::string frame) {
          return Add({digest, std::move(frame), /*compressed=*/true});
        }));
    if (progress) progress(done, total);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::CommitArtifactResponse> Uploader::Commit(
    const artifact::SignedManifest& artifact, const Resupply& resupply) {
  for (int tries = 1;; ++tries) {
    RETURN_IF_ERROR(Flush());
    v1::CommitArtifactResponse response;
    RETURN_IF_ERROR(WithUpload([&](const std::string& id) -> absl::Status {
      CallOptions options = Persistently();
      // The server reads the code's headers again, from a store of any speed.
      options.patience = absl::InfiniteDuration();
      ASSIGN_OR_RETURN(
          response, SendManifest(sender_, artifact, destination_, id, options));
      return absl::OkStatus();
    }));
    if (response.missing_digests().empty()) return response;
    if (tries == kCommitTries) {
      return absl::AbortedError(absl::StrCat(
          "the server still lacks ",
          Count(response.missing_digests_size(), "piece"), " after ",
          kCommitTries,
          " tries; check that the upload's files are not changing, and that "
          "all replicas share one store"));
    }
    RETURN_IF_ERROR(resupply());
  }
}

absl::Status Uploader::Add(Pending piece) {
  // Others wait while a full batch does, which bounds the memory.
  const absl::MutexLock lock(&batch_mutex_);
  batch_bytes_ += piece.bytes.size();
  batch_.push_back(std::move(piece));
  if (batch_bytes_ < kBatchBytes && batch_.size() < kBatchPieces) {
    return absl::OkStatus();
  }
  return SubmitBatch();
}

absl::Status Uploader::Flush() {
  const absl::MutexLock lock(&batch_mutex_);
  if (!batch_.empty()) RETURN_IF_ERROR(SubmitBatch());
  return senders_.Wait();
}

absl::Status Uploader::SubmitBatch() {
  batch_bytes_ = 0;
  return senders_.Submit([this, batch = std::exchange(batch_, {})]() mutable {
    return Send(batch);
  });
}

absl::Status Uploader::Send(Batch& batch) {
  std::vector<Digest> digests;
  for (const Pending& piece : batch) digests.push_back(piece.digest);
  ASSIGN_OR_RETURN(const std::vector<Digest> listed, FindMissing(digests));
  mostly_missing_ = 2 * listed.size() > digests.size();
  if (listed.empty()) return absl::OkStatus();

  const absl::flat_hash_set<Digest> missing(listed.begin(), listed.end());
  v1::PutPiecesRequest request;
  uint64_t bytes = 0;
  for (Pending& pending : std::exchange(batch, {})) {
    if (!missing.contains(pending.digest)) continue;
    v1::Piece& piece = *request.add_pieces();
    piece.set_digest(pending.digest.bytes());
    piece.set_frame(pending.compressed
                        ? std::move(pending.bytes)
                        : artifact::CompressPiece(pending.bytes));
    bytes += piece.frame().size();
  }
  RETURN_IF_ERROR(sender_.PutPieces(std::move(request), Persistently()));
  uploaded_bytes_ += bytes;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Digest>> Uploader::FindMissing(
    absl::Span<const Digest> digests) {
  v1::FindMissingPiecesRequest request;
  for (const Digest& digest : digests) request.add_digests(digest.bytes());
  v1::FindMissingPiecesResponse response;
  RETURN_IF_ERROR(WithUpload([&](const std::string& id) {
    request.set_upload_id(id);
    return connection_.Run({{&request}, &response}, Persistently());
  }));
  std::vector<Digest> missing;
  for (const std::string& bytes : response.digests()) {
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(bytes));
    missing.push_back(digest);
  }
  return missing;
}

absl::Status Uploader::WithUpload(
    absl::FunctionRef<absl::Status(const std::string&)> call) {
  ASSIGN_OR_RETURN(const std::string id, UploadId());
  absl::Status status = call(id);
  if (ReasonOf(status) != "UPLOAD_CLOSED") return status;
  ASSIGN_OR_RETURN(const std::string renewed, UploadId(id));
  return call(renewed);
}

absl::StatusOr<std::string> Uploader::UploadId(absl::string_view expired) {
  const absl::MutexLock lock(&upload_mutex_);
  if (upload_id_ == expired) {
    ASSIGN_OR_RETURN(
        const auto upload,
        OpenUpload(connection_, destination_.channel, Persistently()));
    upload_id_ = upload.upload_id();
  }
  return upload_id_;
}

CallOptions Uploader::Persistently() const {
  return {.repeat = Repeat::kPersistently, .stop = closing_.get_token()};
}

}  // namespace gfxdepot::client
