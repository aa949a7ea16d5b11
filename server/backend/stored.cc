#include "server/backend/stored.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "artifact/limits.h"
#include "base/status.h"

namespace gfxdepot::server {

absl::StatusOr<std::string> GetNeeded(store::Store& store, BlobKind kind,
                                      const Digest& digest) {
  absl::StatusOr<std::string> frame = store.Get(kind, digest);
  if (!absl::IsNotFound(frame.status())) return frame;
  return WithReason(
      absl::DataLossError(absl::StrCat(
          "the server lacks the ",
          kind == BlobKind::kPiece ? "piece " : "manifest ", digest.hex(),
          "; `gfxdepot fsck` names the artifacts to upload again")),
      "MISSING_DATA");
}

absl::StatusOr<std::string> GetVerified(store::Store& store, BlobKind kind,
                                        const Digest& digest) {
  thread_local std::string content;
  ASSIGN_OR_RETURN(std::string frame, GetNeeded(store, kind, digest));
  const size_t limit =
      kind == BlobKind::kPiece ? kMaxPieceSize : artifact::kMaxManifestSize;
  RETURN_IF_ERROR(DecompressVerified(frame, digest, limit, content).status());
  return frame;
}

absl::StatusOr<artifact::Manifest> LoadManifest(
    store::Store& store, const std::string& artifact_id) {
  ASSIGN_OR_RETURN(const Digest id, Digest::FromHex(artifact_id));
  ASSIGN_OR_RETURN(const std::string frame,
                   GetNeeded(store, BlobKind::kManifest, id));
  std::string bytes;
  RETURN_IF_ERROR(
      DecompressVerified(frame, id, artifact::kMaxManifestSize, bytes)
          .status());
  return artifact::Manifest::Parse(std::move(bytes));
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

absl::Status StoredPieces::Fetch(absl::Span<const Digest> digests, Take take) {
  for (const Digest& digest : digests) {
    ASSIGN_OR_RETURN(std::string frame,
                     GetNeeded(store_, BlobKind::kPiece, digest));
    RETURN_IF_ERROR(take(digest, std::move(frame)));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::server
