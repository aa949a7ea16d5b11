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
inline constexpr size_t kMaxManifestRecords = 4'000'000;
// It travels in every offer.
inline constexpr size_t kMaxSummarySize = size_t{2} << 20;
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
inline constexpr uint64_t kMaxMessagePackSize = uint64_t{2} << 30;
// A table of a binary that is read into memory whole.
inline constexpr size_t kMaxMetadataSize = size_t{64} << 20;
// The window of a zstd stream, or the dictionary of an xz stream.
inline constexpr uint64_t kMaxDecoderMemory = uint64_t{256} << 20;
// The dictionaries of one block of a 7z archive. 7-Zip offers up to 1,536 MiB.
inline constexpr uint64_t kMaxSevenZipMemory = uint64_t{2} << 30;
// The dictionary of a RAR 5 archive. It is libarchive that enforces it.
inline constexpr uint64_t kMaxRarDictionary = uint64_t{64} << 20;
// Layers of compression around a tar, each with a decoder of its own.
inline constexpr int kMaxCompressionLayers = 4;
// Archives within archives.
inline constexpr int kMaxArchiveNesting = 3;
// Distinct targets in an artifact.
inline constexpr size_t kMaxTargets = 256;
inline constexpr size_t kMaxLibraries = 2000;
// The libraries that name one binary, or one Tensile folder.
inline constexpr int kMaxPathSharers = 16;

// The libraries, and the symbol versions, that one binary asks for.
inline constexpr int kMaxImports = 4096;
// Those that one Tensile index names.
inline constexpr size_t kMaxShards = 100'000;
// The oversized kernels that are recorded by name.
inline constexpr int kMaxKernelNames = 5;

// kOutOfRange: "WHAT is over the limit of LIMIT UNIT".
inline absl::Status OverLimit(absl::string_view what, uint64_t limit,
                              absl::string_view unit) {
  return WithReason(absl::OutOfRangeError(absl::StrCat(
                        what, " is over the limit of ", limit, " ", unit)),
                    "OVER_LIMIT");
}

inline absl::Status TooManyImports() {
  return OverLimit("its list of imports", kMaxImports, "names");
}

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_LIMITS_H_
