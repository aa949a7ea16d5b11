// The names within a store. They are the same in a folder and in a bucket, so
// any copying tool can move a store.

#ifndef GFXDEPOT_STORE_LAYOUT_H_
#define GFXDEPOT_STORE_LAYOUT_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/digest.h"
#include "store/store.h"

namespace gfxdepot::store {

inline constexpr char kFormatName[] = "format";
inline constexpr char kOwnerName[] = "owner";
inline constexpr char kFormatText[] = "gfxdepot-store 1\n";

// kFailedPrecondition unless `text` names a format that this release reads.
absl::Status CheckFormat(absl::string_view text, absl::string_view location);

// "pieces", "manifests" or "parts".
std::string KindName(BlobKind kind);

// The inverse of Key::Name; nothing for any other name.
std::optional<Key> ParseBlobName(BlobKind kind, absl::string_view name);

absl::Status NoSuchBlob(const Key& key);

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_LAYOUT_H_
