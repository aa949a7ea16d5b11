// The limits on an artifact. docs/formats.md lists them for users.

#ifndef GFXDEPOT_ARTIFACT_LIMITS_H_
#define GFXDEPOT_ARTIFACT_LIMITS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace gfxdepot::artifact {

inline constexpr size_t kMaxManifestSize = size_t{128} << 20;
// Messages and strings in a manifest, which bound the memory to parse it.
inline constexpr size_t kMaxManifestRecords = 8'000'000;
// Files, folders and links.
inline constexpr size_t kMaxEntries = 500'000;
inline constexpr uint64_t kMaxUnpackedSize = uint64_t{256} << 30;
// An archive may unpack to the larger of this size and this many times its own.
inline constexpr uint64_t kFreeExpansionSize = uint64_t{32} << 30;
inline constexpr uint64_t kMaxExpansionRatio = 200;
inline constexpr size_t kMaxPathSize = 1024;
inline constexpr size_t kMaxFileNameSize = 255;
inline constexpr size_t kMaxBundleEntries = 1024;
// Bundle entries in one file.
inline constexpr size_t kMaxCodeEntries = 250'000;
inline constexpr uint64_t kMaxExpandedBundleSize = uint64_t{16} << 30;
inline constexpr size_t kMaxMessagePackDepth = 128;
// A table, a note or an index that is read into memory whole.
inline constexpr size_t kMaxMetadataSize = size_t{128} << 20;

// kOutOfRange: "WHAT is over the limit of LIMIT UNIT".
inline absl::Status OverLimit(absl::string_view what, uint64_t limit,
                              absl::string_view unit) {
  return WithReason(absl::OutOfRangeError(absl::StrCat(
                        what, " is over the limit of ", limit, " ", unit)),
                    "OVER_LIMIT");
}

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_LIMITS_H_
