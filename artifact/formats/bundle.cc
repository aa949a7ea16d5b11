#include <zstd.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "artifact/formats/decompressor.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scanners.h"
#include "artifact/limits.h"
#include "base/compression.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

constexpr absl::string_view kPlainMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr absl::string_view kCompressedMagic = "CCOB";
constexpr uint64_t kHeaderSizeOf2 = 24;
constexpr uint64_t kHeaderSizeOf3 = 32;
constexpr uint16_t kZstdMethod = 1;
constexpr uint64_t kLongestId = 256;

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

// As ReadLabelledCode, and gives `divider` all of the entry's bytes on the way.
absl::Status ReadAndPassOn(Bytes& code, Depth depth, int index,
                           Divider& divider, v1::CodeEntry& entry) {
  ForwardBytes passing(
      [&, read = code.Stream()](char* out, size_t room) {
        absl::StatusOr<size_t> got = read(out, room);
        if (got.value_or(0) > 0) divider.Take(index, {out, *got});
        return got;
      },
      code.size());
  RETURN_IF_ERROR(ReadLabelledCode(entry.id(), passing, depth, entry));
  RETURN_IF_ERROR(passing.CheckEnd());
  divider.Take(index, {});
  return absl::OkStatus();
}

// Reads only forwards, from the table's `end`. Returns the bundle's size.
absl::StatusOr<uint64_t> ReadEntries(Bytes& bytes, uint64_t end, Depth depth,
                                     Divider* divider, v1::CodeUnit& unit) {
  unit.set_divisible(true);
  for (const int index : EntriesByOffset(unit)) {
    v1::CodeEntry& entry = *unit.mutable_entries(index);
    const uint64_t offset = entry.offset();
    const uint64_t size = entry.size();
    Slice code(bytes, offset, size);
    if (size > 0 && offset < end) {
      unit.set_divisible(false);
      const std::optional<gpu::Target> named = ParseTarget(entry.id());
      if (named) entry.set_target(named->id());
      entry.set_fault("it shares its bytes with another entry");
    } else if (divider != nullptr) {
      RETURN_IF_ERROR(ReadAndPassOn(code, depth, index, *divider, entry));
    } else {
      RETURN_IF_ERROR(ReadLabelledCode(entry.id(), code, depth, entry));
    }
    if (size > 0) end = std::max(end, offset + size);
  }
  return end;
}

absl::StatusOr<uint64_t> ReadPlain(Bytes& bytes, Depth depth,
                                   v1::CodeUnit& unit) {
  ASSIGN_OR_RETURN(const uint64_t end, ReadTable(bytes, unit));
  return ReadEntries(bytes, end, depth, nullptr, unit);
}

struct CompressedHeader {
  // Only then may frames follow each other, as in a thinned bundle.
  bool takes_frames() const {
    return version > 1 && method == Decompressor::Method::kZstd;
  }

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
  if (version < 1 || version > 3 || method > kZstdMethod) {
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
    header.size = kHeaderSizeOf2;
    ASSIGN_OR_RETURN(header.total_size, bytes.Get<uint32_t>(8));
    ASSIGN_OR_RETURN(header.expanded_size, bytes.Get<uint32_t>(12));
  } else {
    header.size = kHeaderSizeOf3;
    ASSIGN_OR_RETURN(header.total_size, bytes.Get<uint64_t>(8));
    ASSIGN_OR_RETURN(header.expanded_size, bytes.Get<uint64_t>(16));
  }
  RETURN_IF_ERROR(
      bytes.CheckRange(header.size, header.total_size - header.size));
  return header;
}

// What the compressed bundles of one file share.
struct Expansion {
  uint64_t size = 0;
  // Taken by the first large bundle, as the window then stays large.
  std::optional<absl::MutexLock> turn;
  Decompressor::Window window;
};

// Returns the bundle's size.
absl::StatusOr<uint64_t> ReadCompressed(Bytes& bytes, Depth depth,
                                        Divider* divider, int index,
                                        Expansion& expansion,
                                        v1::CodeUnit& unit) {
  ASSIGN_OR_RETURN(const CompressedHeader header, ReadCompressedHeader(bytes));
  if (header.expanded_size > kMaxExpandedBundleSize - expansion.size) {
    return OverLimit("the expanded size of its compressed bundles",
                     kMaxExpandedBundleSize >> 30, "GiB");
  }
  expansion.size += header.expanded_size;
  static absl::Mutex large_turn(absl::kConstInit);
  const bool is_large = header.expanded_size > kLargeBundle;
  if (is_large && !expansion.turn) expansion.turn.emplace(&large_turn);
  if (!expansion.window) expansion.window = Decompressor::NewWindow();
  Slice stream(bytes, header.size, header.total_size - header.size);
  Decompressor expander(header.method, stream.Stream(),
                        header.takes_frames() ? Decompressor::Streams::kMany
                                              : Decompressor::Streams::kOne,
                        expansion.window);
  ForwardBytes plain(expander.Output(), header.expanded_size);
  ASSIGN_OR_RETURN(const uint64_t table_end, ReadTable(plain, unit));
  const bool divides = divider != nullptr && header.takes_frames() &&
                       divider->Divides(index, unit);
  RETURN_IF_ERROR(
      ReadEntries(plain, table_end, depth, divides ? divider : nullptr, unit)
          .status());
  if (divides && unit.divisible()) unit.set_room(header.total_size);
  unit.set_divisible(false);
  unit.set_compressed_version(header.version);
  for (v1::CodeEntry& entry : *unit.mutable_entries()) {
    if (unit.room() == 0) entry.clear_id();
    entry.clear_offset();
  }
  // Only the stream's end tells where a bundle of version 1 ends.
  if ((depth == Depth::kFull && !is_large) || header.version == 1) {
    RETURN_IF_ERROR(plain.CheckEnd());
  }
  return header.version == 1 ? header.size + expander.consumed()
                             : header.total_size;
}

template <typename T>
void AppendNumber(T number, std::string& out) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

bool StartsAsBundle(absl::string_view start) {
  return absl::StartsWith(start, kPlainMagic) ||
         StartsAsCompressedBundle(start);
}

bool StartsAsCompressedBundle(absl::string_view start) {
  return absl::StartsWith(start, kCompressedMagic);
}

absl::Status ReadBundles(Bytes& file, uint64_t offset, uint64_t size,
                         Depth depth, Divider* divider, v1::FileFacts& facts) {
  RETURN_IF_ERROR(file.CheckRange(offset, size));
  const uint64_t end = offset + size;
  Expansion expansion;
  size_t entries = 0;
  while (true) {
    ASSIGN_OR_RETURN(offset, SkipZeros(file, offset, end));
    const int index = facts.units_size();
    if (index > 0 && facts.units(index - 1).room() > 0) {
      v1::CodeUnit& before = *facts.mutable_units(index - 1);
      before.set_room(offset - before.offset());
    }
    if (offset == end) return absl::OkStatus();
    Slice rest(file, offset, end - offset);
    ASSIGN_OR_RETURN(const std::string magic,
                     rest.ReadUpTo(0, kCompressedMagic.size()));
    v1::CodeUnit& unit = *facts.add_units();
    unit.set_offset(offset);
    ASSIGN_OR_RETURN(
        const uint64_t used,
        magic == kCompressedMagic
            ? ReadCompressed(rest, depth, divider, index, expansion, unit)
            : ReadPlain(rest, depth, unit));
    offset += used;
    entries += std::max(unit.entries_size(), 1);
    if (entries > kMaxCodeEntries) {
      return OverLimit("its device code", kMaxCodeEntries, "entries");
    }
  }
}

std::vector<int> EntriesByOffset(const v1::CodeUnit& bundle) {
  std::vector<int> order(bundle.entries_size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int index) {
    return std::pair(bundle.entries(index).offset(), index);
  });
  return order;
}

std::string BundleTable(const v1::CodeUnit& unit) {
  std::string table(kPlainMagic);
  AppendNumber<uint64_t>(unit.entries_size(), table);
  for (const v1::CodeEntry& entry : unit.entries()) {
    AppendNumber(entry.offset(), table);
    AppendNumber(entry.size(), table);
    AppendNumber<uint64_t>(entry.id().size(), table);
    table += entry.id();
  }
  return table;
}

uint64_t PlaceEntries(v1::CodeUnit& unit) {
  uint64_t end = BundleTable(unit).size();
  for (v1::CodeEntry& entry : *unit.mutable_entries()) {
    entry.set_offset(RoundUp(end, kCodeAlignment));
    end = entry.offset() + entry.size();
  }
  return end;
}

absl::StatusOr<uint64_t> SizeOfCompressedBundle(Bytes& bytes) {
  ASSIGN_OR_RETURN(const CompressedHeader header, ReadCompressedHeader(bytes));
  return header.total_size;
}

std::string CompressedBundleHeader(uint32_t version, uint64_t packed,
                                   uint64_t expanded, absl::string_view hash) {
  std::string header(kCompressedMagic);
  AppendNumber<uint16_t>(version, header);
  AppendNumber(kZstdMethod, header);
  if (version == 2) {
    AppendNumber<uint32_t>(kHeaderSizeOf2 + packed, header);
    AppendNumber<uint32_t>(expanded, header);
  } else {
    AppendNumber(kHeaderSizeOf3 + packed, header);
    AppendNumber(expanded, header);
  }
  return header.append(hash.data(), hash.size());
}

absl::StatusOr<std::vector<Range>> FramesOfThinned(Bytes& file,
                                                   const v1::CodeUnit& unit) {
  std::vector<Range> frames;
  if (unit.compressed_version() == 0) return frames;
  Slice rest(file, unit.offset(), file.size() - unit.offset());
  ASSIGN_OR_RETURN(const CompressedHeader header, ReadCompressedHeader(rest));
  Slice bundle(rest, 0, header.total_size);
  for (uint64_t at = header.size; at < bundle.size();) {
    ASSIGN_OR_RETURN(const std::string next,
                     bundle.ReadUpTo(at, kMaxPieceSize));
    const size_t size = ZSTD_findFrameCompressedSize(next.data(), next.size());
    if (ZSTD_isError(size) != 0) break;
    frames.push_back({unit.offset() + at, size});
    at += size;
  }
  if (frames.size() == 1) frames.clear();
  return frames;
}

}  // namespace gfxdepot::artifact
