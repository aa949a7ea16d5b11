// Where a file's pieces end. Boundaries depend on the content near them, not on
// offsets, so bytes that merely move keep their pieces.

#ifndef GFXDEPOT_ARTIFACT_INGEST_SPLITTER_H_
#define GFXDEPOT_ARTIFACT_INGEST_SPLITTER_H_

#include <cstddef>

#include "absl/strings/string_view.h"
#include "base/compression.h"

namespace gfxdepot::artifact {

// Zeros become a hole from this many on, or when a span holds nothing else.
inline constexpr size_t kShortestHole = size_t{64} << 10;
// How much NextSplit wants to see.
inline constexpr size_t kSplitLookahead = kMaxPieceSize + kShortestHole;

struct Split {
  size_t size;
  bool zeros;
};

// The piece that `data` starts with. `data` is not empty, and holds
// kSplitLookahead bytes or else all that is left of its span.
Split NextSplit(absl::string_view data);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SPLITTER_H_
