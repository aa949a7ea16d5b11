#include "store/layout.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace gfxdepot::store {

absl::Status CheckFormat(absl::string_view text, absl::string_view location) {
  int version = 0;
  if (!absl::ConsumePrefix(&text, "gfxdepot-store ") ||
      !absl::SimpleAtoi(text, &version) || version < 1) {
    return WithReason(
        absl::FailedPreconditionError(absl::StrCat(
            location, " is not a gfxdepot store: its \"", kFormatName,
            "\" file is something else. Choose an empty place")),
        "NOT_A_STORE");
  }
  if (version == 1) return absl::OkStatus();
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat(
          "the store ", location, " has format ", version,
          ", which is newer than this release reads. Upgrade gfxdepot")),
      "NEWER_FORMAT");
}

std::string KindName(BlobKind kind) {
  return kind == BlobKind::kPiece ? "pieces" : "manifests";
}

// Sixteen folders hold any real store, and a batch has few of them to sync.
std::string BlobName(BlobKind kind, const Digest& digest) {
  const std::string hex = digest.hex();
  return absl::StrCat(KindName(kind), "/", hex.substr(0, 1), "/", hex);
}

std::optional<Digest> ParseBlobName(BlobKind kind, absl::string_view name) {
  const auto digest = Digest::FromHex(name.substr(name.rfind('/') + 1));
  if (!digest.ok() || BlobName(kind, *digest) != name) return std::nullopt;
  return *digest;
}

absl::Status NoSuchBlob(BlobKind kind, const Digest& digest) {
  return absl::NotFoundError(
      absl::StrCat("the store lacks ", BlobName(kind, digest)));
}

}  // namespace gfxdepot::store
