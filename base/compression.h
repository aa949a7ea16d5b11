// zstd frames: the form in which pieces and manifests are stored and sent.
// Thread-safe; each thread keeps its own contexts.

#ifndef GFXDEPOT_BASE_COMPRESSION_H_
#define GFXDEPOT_BASE_COMPRESSION_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/digest.h"

namespace gfxdepot {

// The most that a piece holds before compression.
inline constexpr size_t kMaxPieceSize = size_t{4} << 20;

// zstd's levels. On GPU code the light one takes two thirds of the usual time,
// for 8% more bytes.
enum class Effort { kLeast = -1, kLight = 1, kUsual = 3 };

// One frame that states its content's size.
std::string Compress(absl::string_view data, Effort effort = Effort::kUsual);

// Expands one frame into `buffer`, which only ever grows, so a reused one is
// not cleared again. The view lives until `buffer` changes. kDataLoss for a
// damaged frame, kOutOfRange for content of more than `limit` bytes.
absl::StatusOr<absl::string_view> Decompress(absl::string_view frame,
                                             size_t limit, std::string& buffer);

// As Decompress, and kDataLoss unless the content has that digest.
absl::StatusOr<absl::string_view> DecompressVerified(absl::string_view frame,
                                                     const Digest& digest,
                                                     size_t limit,
                                                     std::string& buffer);

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_COMPRESSION_H_
