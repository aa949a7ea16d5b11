#include "artifact/thin_bundle.h"

#include <algorithm>
#include <limits>
#include <string>

#include "absl/strings/str_cat.h"
#include "artifact/formats/scanners.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kHashSize = 8;

// Frames of one block that is not compressed (RFC 8878, 3.1.1).
enum class Block : uint32_t { kRaw = 0, kRun = 1 };
constexpr size_t kLargestBlock = size_t{128} << 10;

std::string LittleEndian(uint32_t number, size_t size) {
  return {reinterpret_cast<const char*>(&number), size};
}

std::string Frame(Block kind, uint32_t size, absl::string_view content) {
  constexpr uint32_t kLast = 1;
  // The magic; one segment, whose size takes 4 bytes.
  return absl::StrCat(
      "\x28\xB5\x2F\xFD\xA0", LittleEndian(size, 4),
      LittleEndian(size << 3 | static_cast<uint32_t>(kind) << 1 | kLast, 3),
      content);
}

std::string RawFrames(absl::string_view bytes) {
  std::string frames;
  for (size_t at = 0; at < bytes.size(); at += kLargestBlock) {
    const absl::string_view part = bytes.substr(at, kLargestBlock);
    frames += Frame(Block::kRaw, part.size(), part);
  }
  return frames;
}

std::string ZerosFrame(uint32_t size) {
  return Frame(Block::kRun, size, absl::string_view("\0", 1));
}

// HIP caches unpacked code on disk under the header's hash, so it must differ
// wherever the content does. Clang's is an MD5 that nothing checks.
std::string HashOf(const v1::CodeUnit& unit) {
  std::string content = BundleTable(unit);
  for (const v1::CodeEntry& entry : unit.entries()) {
    for (const v1::FilePiece& frame : entry.frames()) content += frame.digest();
  }
  return std::string(Digest::Of(content).bytes()).substr(0, kHashSize);
}

}  // namespace

std::optional<ThinBundle> MakeThinBundle(v1::CodeUnit kept) {
  const uint64_t expanded = PlaceEntries(kept);
  const uint32_t version = kept.compressed_version();
  const std::string hash = HashOf(kept);
  const std::string table = BundleTable(kept);

  ThinBundle thin;
  const auto add_bytes = [&](const std::string& bytes) {
    thin.patches.push_back({kept.offset() + thin.size, bytes});
    thin.size += bytes.size();
  };
  // Its sizes are known last.
  add_bytes(CompressedBundleHeader(version, 0, 0, hash));
  const uint64_t header_size = thin.size;
  add_bytes(RawFrames(table));
  uint64_t end = table.size();
  for (const v1::CodeEntry& entry : kept.entries()) {
    if (entry.offset() > end) add_bytes(ZerosFrame(entry.offset() - end));
    for (const v1::FilePiece& frame : entry.frames()) {
      thin.extents.push_back({kept.offset() + thin.size, PieceOf(frame)});
      thin.size += frame.size();
    }
    end = entry.offset() + entry.size();
  }
  if (version == 2 &&
      std::max(thin.size, expanded) > std::numeric_limits<uint32_t>::max()) {
    return std::nullopt;
  }
  thin.patches[0].bytes =
      CompressedBundleHeader(version, thin.size - header_size, expanded, hash);
  return thin;
}

}  // namespace gfxdepot::artifact
