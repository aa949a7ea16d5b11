#include "artifact/pieces.h"

#include "artifact/formats/decompressor.h"
#include "artifact/formats/scanners.h"
#include "base/compression.h"

namespace gfxdepot::artifact {

std::string CompressPiece(absl::string_view content) {
  const bool is_compressed = StartsAsCompressedBundle(content) ||
                             Decompressor::MethodOf(content).has_value();
  return Compress(content, is_compressed ? Effort::kLeast : Effort::kUsual);
}

}  // namespace gfxdepot::artifact
