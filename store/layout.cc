#include "store/layout.h"

#include <array>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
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
  constexpr std::array kNames = {"pieces", "manifests", "parts"};
  return kNames[static_cast<size_t>(kind)];
}

// Sixteen folders hold any real store, and a batch has few of them to sync.
std::string Key::Name() const {
  const std::string hex = digest.hex();
  return absl::StrCat(KindName(kind), "/", hex.substr(0, 1), "/", hex,
                      generation == 0 ? "" : absl::StrCat(".", generation));
}

std::optional<Key> ParseBlobName(BlobKind kind, absl::string_view name) {
  const std::pair<absl::string_view, absl::string_view> words =
      absl::StrSplit(name.substr(name.rfind('/') + 1), '.');
  const auto digest = Digest::FromHex(words.first);
  if (!digest.ok()) return std::nullopt;
  Key key = {kind, *digest};
  if (!words.second.empty() &&
      !absl::SimpleAtoi(words.second, &key.generation)) {
    return std::nullopt;
  }
  return key.Name() == name ? std::optional(key) : std::nullopt;
}

absl::Status NoSuchBlob(const Key& key) {
  return absl::NotFoundError("the store lacks " + key.Name());
}

}  // namespace gfxdepot::store
