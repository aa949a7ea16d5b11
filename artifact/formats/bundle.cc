#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "artifact/formats/decompressor.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scanners.h"
#include "artifact/limits.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

constexpr absl::string_view kPlainMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr absl::string_view kCompressedMagic = "CCOB";
constexpr uint64_t kLongestId = 256;
// Clang gives zstd a window as large as the bundle, up to 128 MiB. To bound the
// memory, larger bundles are read one at a time and only as far as need be.
constexpr uint64_t kLargeBundle = uint64_t{32} << 20;

struct BundleRow {
  uint64_t offset;
  uint64_t size;
  uint64_t id_size;
};

// Returns where the table ends.
absl::StatusOr<uint64_t> ReadTable(Bytes& bytes, v1::CodeUnit& unit) {
  ASSIGN_OR_RETURN(const std::string magic,
                   bytes.ReadUpTo(0, kPlainMagic.size()));
  if (magic != kPlainMagic) {
    return absl::DataLossError("its device code is not an offload bundle");
  }
  ASSIGN_OR_RETURN(const auto count, bytes.Get<uint64_t>(magic.size()));
  if (count > kMaxBundleEntries) {
    RETURN_IF_ERROR(
        bytes.CheckRange(0, std::min(count, bytes.size()) * sizeof(BundleRow)));
    return OverLimit("a bundle's table", kMaxBundleEntries, "entries");
  }
  uint64_t position = magic.size() + sizeof count;
  for (uint64_t i = 0; i < count; ++i) {
    ASSIGN_OR_RETURN(const auto row, bytes.Get<BundleRow>(position));
    position += sizeof row;
    ASSIGN_OR_RETURN(const std::string id,
                     bytes.Read(position, std::min(row.id_size, kLongestId)));
    if (id.size() != row.id_size || ValidUtf8(id) != id) {
      return absl::DataLossError("a bundle's table is damaged");
    }
    position += id.size();
    if (row.size > 0) RETURN_IF_ERROR(bytes.CheckRange(row.offset, row.size));
    v1::CodeEntry& entry = *unit.add_entries();
    entry.set_id(id);
    entry.set_offset(row.offset);
    entry.set_size(row.size);
  }
  return position;
}

// Reads only forwards. Returns the bundle's size.
absl::StatusOr<uint64_t> ReadPlain(Bytes& bytes, Depth depth,
                                   v1::CodeUnit& unit) {
  ASSIGN_OR_RETURN(uint64_t end, ReadTable(bytes, unit));
  std::multimap<uint64_t, v1::CodeEntry*> by_offset;
  for (v1::CodeEntry& entry : *unit.mutable_entries()) {
    by_offset.emplace(entry.offset(), &entry);
  }
  unit.set_divisible(true);
  for (const auto& [offset, entry] : by_offset) {
    if (entry->size() > 0 && entry->offset() < end) {
      unit.set_divisible(false);
      const std::optional<gpu::Target> named = ParseTarget(entry->id());
      if (named) entry->set_target(named->id());
      entry->set_fault("it shares its bytes with another entry");
    } else {
      Slice code(bytes, entry->offset(), entry->size());
      RETURN_IF_ERROR(ReadLabelledCode(entry->id(), code, depth, *entry));
    }
    if (entry->size() > 0) end = std::max(end, entry->offset() + entry->size());
  }
  return end;
}

struct CompressedHeader {
  uint16_t version;
  Decompressor::Method method;
  uint64_t size;
  // With the header. Version 1 does not state it.
  uint64_t total_size;
  uint64_t expanded_size;
};

absl::StatusOr<CompressedHeader> ReadCompressedHeader(Bytes& bytes) {
  ASSIGN_OR_RETURN(const auto version, bytes.Get<uint16_t>(4));
  ASSIGN_OR_RETURN(const auto method, bytes.Get<uint16_t>(6));
  if (version < 1 || version > 3 || method > 1) {
    return absl::DataLossError(
        absl::StrCat("it has a compressed bundle of an unknown kind (version ",
                     version, ", method ", method, ")"));
  }
  CompressedHeader header{.version = version,
                          .method = method == 0 ? Decompressor::Method::kZlib
                                                : Decompressor::Method::kZstd,
                          .size = 20,
                          .total_size = bytes.size(),
                          .expanded_size = 0};
  if (version == 1) {
    ASSIGN_OR_RETURN(header.expanded_size, bytes.Get<uint32_t>(8));
  } else if (version == 2) {
    header.size = 24;
    ASSIGN_OR_RETURN(header.total_size, bytes.Get<uint32_t>(8));
    ASSIGN_OR_RETURN(header.expanded_size, bytes.Get<uint32_t>(12));
  } else {
    header.size = 32;
    ASSIGN_OR_RETURN(header.total_size, bytes.Get<uint64_t>(8));
    ASSIGN_OR_RETURN(header.expanded_size, bytes.Get<uint64_t>(16));
  }
  RETURN_IF_ERROR(
      bytes.CheckRange(header.size, header.total_size - header.size));
  return header;
}

// Returns the bundle's size, and adds its expanded size to `expanded`.
absl::StatusOr<uint64_t> ReadCompressed(Bytes& bytes, Depth depth,
                                        uint64_t& expanded,
                                        v1::CodeUnit& unit) {
  ASSIGN_OR_RETURN(const CompressedHeader header, ReadCompressedHeader(bytes));
  if (header.expanded_size > kMaxExpandedBundleSize - expanded) {
    return OverLimit("the expanded size of its compressed bundles",
                     kMaxExpandedBundleSize >> 30, "GiB");
  }
  expanded += header.expanded_size;
  static absl::Mutex large_turn(absl::kConstInit);
  const bool is_large = header.expanded_size > kLargeBundle;
  const absl::MutexLockMaybe turn(is_large ? &large_turn : nullptr);
  Slice stream(bytes, header.size, header.total_size - header.size);
  Decompressor expander(header.method, stream.Stream());
  ForwardBytes plain(expander.Output(), header.expanded_size);
  RETURN_IF_ERROR(ReadPlain(plain, depth, unit).status());
  unit.set_divisible(false);
  unit.set_compressed_version(header.version);
  for (v1::CodeEntry& entry : *unit.mutable_entries()) {
    entry.clear_id();
    entry.clear_offset();
  }
  // Only the stream's end tells where a bundle of version 1 ends.
  if ((depth == Depth::kFull && !is_large) || header.version == 1) {
    RETURN_IF_ERROR(plain.CheckEnd());
  }
  return header.version == 1 ? header.size + expander.consumed()
                             : header.total_size;
}

void AppendNumber(uint64_t number, std::string& out) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

bool StartsAsBundle(absl::string_view start) {
  return absl::StartsWith(start, kPlainMagic) ||
         absl::StartsWith(start, kCompressedMagic);
}

absl::Status ReadBundles(Bytes& file, uint64_t offset, uint64_t size,
                         Depth depth, v1::FileFacts& facts) {
  RETURN_IF_ERROR(file.CheckRange(offset, size));
  const uint64_t end = offset + size;
  uint64_t expanded = 0;
  size_t entries = 0;
  while (true) {
    ASSIGN_OR_RETURN(offset, SkipZeros(file, offset, end));
    if (offset == end) return absl::OkStatus();
    Slice rest(file, offset, end - offset);
    ASSIGN_OR_RETURN(const std::string magic,
                     rest.ReadUpTo(0, kCompressedMagic.size()));
    v1::CodeUnit& unit = *facts.add_units();
    unit.set_offset(offset);
    ASSIGN_OR_RETURN(const uint64_t used,
                     magic == kCompressedMagic
                         ? ReadCompressed(rest, depth, expanded, unit)
                         : ReadPlain(rest, depth, unit));
    offset += used;
    entries += std::max(unit.entries_size(), 1);
    if (entries > kMaxCodeEntries) {
      return OverLimit("its device code", kMaxCodeEntries, "entries");
    }
  }
}

std::string BundleTable(const v1::CodeUnit& unit) {
  std::string table(kPlainMagic);
  AppendNumber(unit.entries_size(), table);
  for (const v1::CodeEntry& entry : unit.entries()) {
    AppendNumber(entry.offset(), table);
    AppendNumber(entry.size(), table);
    AppendNumber(entry.id().size(), table);
    table += entry.id();
  }
  return table;
}

}  // namespace gfxdepot::artifact
