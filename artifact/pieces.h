// Where an artifact's pieces go to and come from.

#ifndef GFXDEPOT_ARTIFACT_PIECES_H_
#define GFXDEPOT_ARTIFACT_PIECES_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/digest.h"

namespace gfxdepot::artifact {

struct Piece {
  Digest digest;
  // Before compression.
  uint32_t size;

  friend bool operator==(const Piece&, const Piece&) = default;
};

// The frame in which a piece is stored and sent.
std::string CompressPiece(absl::string_view content);

class PieceSink {
 public:
  virtual ~PieceSink() = default;

  // Called from many threads, once for each distinct piece. `content` is not
  // compressed, and lives until the call returns.
  virtual absl::Status Put(const Digest& digest, absl::string_view content) = 0;
};

// For those who want only the manifest.
class DiscardingSink final : public PieceSink {
 public:
  absl::Status Put(const Digest&, absl::string_view) override {
    return absl::OkStatus();
  }
};

class PieceSource {
 public:
  using Take =
      absl::FunctionRef<absl::Status(const Digest&, std::string frame)>;

  virtual ~PieceSource() = default;

  // Gives `take` each piece as an unverified frame of base/compression.h, one
  // at a time and in the order asked. `take` may block, and its failure ends
  // the call. Only CheckClaims calls this from several threads at once.
  virtual absl::Status Fetch(absl::Span<const Digest> digests, Take take) = 0;
};

// Called often, from any thread but never from two at once. May be empty.
using Progress = std::function<void(uint64_t done_bytes, uint64_t total_bytes)>;

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_PIECES_H_
