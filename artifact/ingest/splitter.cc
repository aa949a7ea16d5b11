#include "artifact/ingest/splitter.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "artifact/formats/bytes.h"

namespace gfxdepot::artifact {
namespace {

// Larger pieces compress better; smaller ones make an update smaller.
constexpr size_t kShortestPiece = size_t{1} << 20;
// One position in 2^bits is a boundary. Past kLongPiece more are, so that few
// pieces end at kMaxPieceSize, which does depend on offsets.
constexpr int kBoundaryBits = 19;
constexpr size_t kLongPiece = size_t{3} << 20;
constexpr int kLongPieceBits = 15;
constexpr size_t kStride = size_t{16} << 10;

// A fixed random number for each byte value, from SplitMix64.
constexpr std::array<uint64_t, 256> kGear = [] {
  std::array<uint64_t, 256> gear{};
  uint64_t state = 0;
  for (uint64_t& value : gear) {
    value = state += 0x9E3779B97F4A7C15;
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
    value ^= value >> 31;
  }
  return gear;
}();

// The hash of the last 64 bytes, as earlier ones have been shifted out.
uint64_t Roll(uint64_t hash, char byte) {
  return 2 * hash + kGear[static_cast<uint8_t>(byte)];
}

uint64_t HashBefore(const char* at) {
  return std::accumulate(at - 64, at, uint64_t{0}, Roll);
}

// Whether the hash falls below `threshold` in a stride. Each hash waits for the
// one before it, so the two halves take less time side by side.
bool StrideHasBoundary(const char* stride, uint64_t threshold) {
  const char* const half = stride + kStride / 2;
  uint64_t first = HashBefore(stride);
  uint64_t second = HashBefore(half);
#pragma unroll 4
  for (size_t i = 0; i < kStride / 2; ++i) {
    first = Roll(first, stride[i]);
    if (first < threshold) return true;
    second = Roll(second, half[i]);
    if (second < threshold) return true;
  }
  return false;
}

// The first offset in (from, to] at which the top bits of the hash are clear,
// or else 0.
size_t FindBoundary(absl::string_view data, size_t from, size_t to, int bits) {
  const uint64_t threshold = uint64_t{1} << (64 - bits);
  while (to - from > kStride && !StrideHasBoundary(&data[from], threshold)) {
    from += kStride;
  }
  uint64_t hash = HashBefore(&data[from]);
  for (size_t i = from; i < to; ++i) {
    hash = Roll(hash, data[i]);
    if (hash < threshold) return i + 1;
  }
  return 0;
}

size_t ContentDefinedSize(absl::string_view data) {
  if (data.size() <= 2 * kShortestPiece) return data.size();
  const size_t most = std::min(data.size(), kMaxPieceSize);
  size_t size = FindBoundary(data, kShortestPiece, std::min(most, kLongPiece),
                             kBoundaryBits);
  if (size == 0 && most > kLongPiece) {
    size = FindBoundary(data, kLongPiece, most, kLongPieceBits);
  }
  return size == 0 ? most : size;
}

// Where the first hole starts, or `limit` if none starts before that. Any hole
// covers a whole one of the probed half-lengths.
size_t FindHole(absl::string_view data, size_t limit) {
  constexpr size_t kProbe = kShortestHole / 2;
  for (size_t probe = kProbe; probe < limit + kProbe && probe < data.size();
       probe += kProbe) {
    if (LeadingZeros(data.substr(probe, kProbe)) < kProbe) continue;
    const size_t start = data.find_last_not_of('\0', probe) + 1;
    if (LeadingZeros(data.substr(start, kShortestHole)) == kShortestHole) {
      return std::min(start, limit);
    }
  }
  return limit;
}

}  // namespace

Split NextSplit(absl::string_view data) {
  data = data.substr(0, kSplitLookahead);
  const size_t zeros = LeadingZeros(data);
  if (zeros == data.size() || zeros >= kShortestHole) return {zeros, true};
  return {FindHole(data, ContentDefinedSize(data)), false};
}

}  // namespace gfxdepot::artifact
