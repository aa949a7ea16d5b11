#include "server/backend/blobs.h"

#include "absl/strings/str_cat.h"
#include "artifact/limits.h"
#include "base/status.h"
#include "db/counters.h"
#include "db/fences.h"

namespace gfxdepot::server {

absl::Status Fences::Refresh() {
  ASSIGN_OR_RETURN(const int64_t latest,
                   catalog_.Read(db::ReadCounter, db::Counter::kFences));
  if (const absl::MutexLock lock(&mutex_); version_ == latest) {
    return absl::OkStatus();
  }
  const absl::MutexLock loading(&loading_);
  return catalog_.Read([this](db::Sql& sql) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t version,
                     db::ReadCounter(sql, db::Counter::kFences));
    ASSIGN_OR_RETURN(const auto names, db::LoadFences(sql));
    const absl::MutexLock lock(&mutex_);
    version_ = version;
    names_ = {names.begin(), names.end()};
    return absl::OkStatus();
  });
}

store::Key Fences::PlaceOf(BlobKind kind, const Digest& digest) const {
  store::Key key = {kind, digest};
  const absl::MutexLock lock(&mutex_);
  while (names_.contains(key.Name())) ++key.generation;
  return key;
}

absl::StatusOr<std::vector<Digest>> Blobs::Missing(
    BlobKind kind, absl::Span<const Digest> digests) const {
  RETURN_IF_ERROR(fences_.Refresh());
  std::vector<store::Key> keys;
  for (const Digest& digest : digests) {
    keys.push_back(fences_.PlaceOf(kind, digest));
  }
  ASSIGN_OR_RETURN(keys, store_.Missing(keys));
  std::vector<Digest> missing;
  missing.reserve(keys.size());
  for (const store::Key& key : keys) missing.push_back(key.digest);
  return missing;
}

absl::Status Blobs::Put(BlobKind kind, absl::Span<const Frame> frames) const {
  RETURN_IF_ERROR(fences_.Refresh());
  std::vector<store::Blob> blobs;
  for (const auto& [digest, frame] : frames) {
    blobs.push_back({fences_.PlaceOf(kind, digest), frame});
  }
  return store_.Put(blobs);
}

absl::StatusOr<std::string> Blobs::Get(BlobKind kind,
                                       const Digest& digest) const {
  // Any generation has the right content, so old fences do for a first look.
  const store::Key guess = fences_.PlaceOf(kind, digest);
  absl::StatusOr<std::string> frame = store_.Get(guess);
  if (absl::IsNotFound(frame.status())) {
    RETURN_IF_ERROR(fences_.Refresh());
    const store::Key key = fences_.PlaceOf(kind, digest);
    if (key != guess) frame = store_.Get(key);
  }
  if (!absl::IsNotFound(frame.status())) return frame;
  return WithReason(
      absl::DataLossError(absl::StrCat(
          "the server lacks the ",
          kind == BlobKind::kPiece ? "piece " : "manifest ", digest.hex(),
          "; `gfxdepot fsck` names the artifacts to upload again")),
      "MISSING_DATA");
}

absl::StatusOr<std::string> Blobs::GetVerified(BlobKind kind,
                                               const Digest& digest) const {
  ASSIGN_OR_RETURN(std::string frame, Get(kind, digest));
  RETURN_IF_ERROR(Verify({kind, digest}, frame));
  return frame;
}

absl::StatusOr<artifact::Manifest> Blobs::LoadManifest(
    const std::string& artifact_id) const {
  ASSIGN_OR_RETURN(const Digest id, Digest::FromHex(artifact_id));
  ASSIGN_OR_RETURN(const std::string frame, Get(BlobKind::kManifest, id));
  std::string bytes;
  RETURN_IF_ERROR(
      DecompressVerified(frame, id, artifact::kMaxManifestSize, bytes)
          .status());
  return artifact::Manifest::Parse(std::move(bytes));
}

absl::Status Blobs::Fetch(absl::Span<const Digest> digests, Take take) {
  for (const Digest& digest : digests) {
    ASSIGN_OR_RETURN(std::string frame, Get(BlobKind::kPiece, digest));
    RETURN_IF_ERROR(take(digest, std::move(frame)));
  }
  return absl::OkStatus();
}

absl::Status Verify(const store::Key& key, absl::string_view frame) {
  // A thread keeps room for one piece, and none for a manifest.
  thread_local std::string piece;
  std::string manifest;
  const bool is_piece = key.kind == BlobKind::kPiece;
  return DecompressVerified(
             frame, key.digest,
             is_piece ? kMaxPieceSize : artifact::kMaxManifestSize,
             is_piece ? piece : manifest)
      .status();
}

bool IsUnreadable(const absl::Status& status) {
  return absl::IsDataLoss(status) || absl::IsOutOfRange(status) ||
         ReasonOf(status) == "NEWER_FORMAT" ||
         ReasonOf(status) == "UNREADABLE_DATA";
}

std::vector<Digest> DigestsOf(const artifact::Manifest& manifest) {
  std::vector<Digest> digests;
  digests.reserve(manifest.pieces().size());
  for (const artifact::Piece& piece : manifest.pieces()) {
    digests.push_back(piece.digest);
  }
  return digests;
}

}  // namespace gfxdepot::server
