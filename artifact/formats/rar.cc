#include "artifact/formats/rar.h"

#include <optional>
#include <string>

#include "absl/strings/match.h"

namespace gfxdepot::artifact {
namespace {

// A header, with the data that follows it.
struct Block {
  uint64_t size = 0;
  // Set if there is no need to read on.
  std::optional<RarKind> verdict = {};
};

absl::StatusOr<Block> ReadBlockOf4(Bytes& rest) {
  enum Type : uint8_t { kMain = 0x73, kFile = 0x74, kEnd = 0x7B };
  enum Flag : uint16_t {
    kIsVolume = 0x1,
    kHasPassword = 0x4,
    kHidesHeaders = 0x80,
    kIsLarge = 0x100,
    kHasData = 0x8000,
  };
  ASSIGN_OR_RETURN(const auto type, rest.Get<uint8_t>(2));
  ASSIGN_OR_RETURN(const auto flags, rest.Get<uint16_t>(3));
  Block block;
  ASSIGN_OR_RETURN(block.size, rest.Get<uint16_t>(5));
  if (type == kFile || (flags & kHasData) != 0) {
    ASSIGN_OR_RETURN(const auto low, rest.Get<uint32_t>(7));
    block.size += low;
  }
  if (type == kFile && (flags & kIsLarge) != 0) {
    ASSIGN_OR_RETURN(const uint64_t high, rest.Get<uint32_t>(32));
    block.size += high << 32;
  }
  if (type == kEnd || block.size == 0) block.verdict = RarKind::kWhole;
  if (type == kMain && (flags & kIsVolume) != 0) {
    block.verdict = RarKind::kVolume;
  }
  if ((type == kMain && (flags & kHidesHeaders) != 0) ||
      (type == kFile && (flags & kHasPassword) != 0)) {
    block.verdict = RarKind::kEncrypted;
  }
  return block;
}

// Seven bits to a byte, the lowest first. Moves `at` past it.
absl::StatusOr<uint64_t> ReadNumber(Bytes& bytes, uint64_t& at) {
  uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    ASSIGN_OR_RETURN(const uint64_t byte, bytes.Get<uint8_t>(at++));
    number |= (byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  return number;
}

// The records at the end of a file's header each have a size and a type.
absl::StatusOr<bool> HasEncryptionRecord(Bytes& records) {
  constexpr uint64_t kEncryption = 1;
  for (uint64_t at = 0; at < records.size();) {
    ASSIGN_OR_RETURN(const uint64_t size, ReadNumber(records, at));
    RETURN_IF_ERROR(records.CheckRange(at, size));
    const uint64_t end = at + size;
    ASSIGN_OR_RETURN(const uint64_t type, ReadNumber(records, at));
    if (type == kEncryption) return true;
    at = end;
  }
  return false;
}

absl::StatusOr<Block> ReadBlockOf5(Bytes& rest) {
  enum Type : uint8_t { kMain = 1, kFile = 2, kEncryption = 4, kEnd = 5 };
  enum Flag : uint8_t { kHasRecords = 1, kHasData = 2 };
  constexpr uint64_t kIsVolume = 1;
  uint64_t at = sizeof(uint32_t);  // Past a checksum.
  ASSIGN_OR_RETURN(const uint64_t size, ReadNumber(rest, at));
  RETURN_IF_ERROR(rest.CheckRange(at, size));
  Block block{at + size};
  ASSIGN_OR_RETURN(const uint64_t type, ReadNumber(rest, at));
  ASSIGN_OR_RETURN(const uint64_t flags, ReadNumber(rest, at));
  if ((flags & kHasRecords) != 0) {
    ASSIGN_OR_RETURN(const uint64_t extra, ReadNumber(rest, at));
    if (type == kFile && extra <= size) {
      Slice records(rest, block.size - extra, extra);
      if (HasEncryptionRecord(records).value_or(false)) {
        block.verdict = RarKind::kEncrypted;
      }
    }
  }
  if ((flags & kHasData) != 0) {
    ASSIGN_OR_RETURN(const uint64_t data, ReadNumber(rest, at));
    RETURN_IF_ERROR(rest.CheckRange(block.size, data));
    block.size += data;
  }
  if (type == kMain) {
    ASSIGN_OR_RETURN(const uint64_t own_flags, ReadNumber(rest, at));
    if ((own_flags & kIsVolume) != 0) block.verdict = RarKind::kVolume;
  }
  if (type == kEncryption) block.verdict = RarKind::kEncrypted;
  if (type == kEnd) block.verdict = RarKind::kWhole;
  return block;
}

}  // namespace

absl::StatusOr<RarKind> ExamineRar(Bytes& archive) {
  ASSIGN_OR_RETURN(const std::string mark, archive.Read(0, 8));
  const bool is_of_5 = absl::StartsWith(mark, "Rar!\x1A\7\1");
  // Version 4 may end with no block that says so.
  for (uint64_t at = is_of_5 ? 8 : 7; is_of_5 || at < archive.size();) {
    Slice rest(archive, at, archive.size() - at);
    ASSIGN_OR_RETURN(const Block block,
                     is_of_5 ? ReadBlockOf5(rest) : ReadBlockOf4(rest));
    if (block.verdict) return *block.verdict;
    RETURN_IF_ERROR(rest.CheckRange(0, block.size));
    at += block.size;
  }
  return RarKind::kWhole;
}

}  // namespace gfxdepot::artifact
