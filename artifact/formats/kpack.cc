#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/code_file.h"
#include "artifact/formats/decompressor.h"
#include "artifact/formats/message_pack.h"
#include "artifact/formats/scanners.h"
#include "artifact/limits.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

struct KpackHeader {
  uint32_t magic;
  uint32_t version;
  uint64_t table_offset;
};

struct Item {
  std::string unit;
  std::string label;
  uint64_t ordinal = 0;
  uint64_t size = 0;
};

// The table of contents.
struct KpackContents final : MessagePackVisitor {
  Next OnContainer(Keys keys, uint32_t /*size*/) override {
    if (keys.size() == 3 && keys[0] == "toc") {
      items.push_back({ValidUtf8(keys[1]), keys[2]});
    } else if (keys.size() == 2 && keys[0] == "blobs") {
      blobs.emplace_back();
    }
    return too_large() ? Next::kStop : Next::kEnter;
  }

  void OnString(Keys keys, absl::string_view value) override {
    if (keys.size() == 1 && keys[0] == "compression_scheme") {
      scheme = ValidUtf8(value.substr(0, 40));
    }
  }

  void OnNumber(Keys keys, uint64_t value) override {
    const std::string& key = keys.back();
    if (keys.size() == 1) {
      if (key == "zstd_offset") frames.offset = value;
      if (key == "zstd_size") frames.size = value;
    } else if (keys.size() == 4 && keys[0] == "toc") {
      if (key == "ordinal") items.back().ordinal = value;
      if (key == "original_size") items.back().size = value;
    } else if (keys.size() == 3 && keys[0] == "blobs") {
      if (key == "offset") blobs.back().offset = value;
      if (key == "size") blobs.back().size = value;
    }
  }

  bool too_large() const {
    return std::max(items.size(), blobs.size()) > kMaxCodeEntries;
  }

  std::string scheme = "none";
  std::vector<Item> items;
  std::vector<Range> blobs;
  Range frames;
};

absl::Status TooManyEntries() {
  return OverLimit("its device code", kMaxCodeEntries, "entries");
}

// A count, then a length before each frame.
absl::StatusOr<std::vector<Range>> ListFrames(Bytes& bytes, Range region) {
  RETURN_IF_ERROR(bytes.CheckRange(region.offset, region.size));
  Slice frames(bytes, region.offset, region.size);
  ASSIGN_OR_RETURN(const auto count, frames.Get<uint32_t>(0));
  std::vector<Range> list;
  for (uint64_t position = sizeof count; list.size() < count;) {
    if (list.size() == kMaxCodeEntries) return TooManyEntries();
    ASSIGN_OR_RETURN(const auto size, frames.Get<uint32_t>(position));
    list.push_back({region.offset + position + sizeof size, size});
    position += sizeof size + size;
  }
  return list;
}

// Gives `take` each item, where it is stored, and its code: null where a cut
// has left zeros.
absl::Status WalkItems(
    Bytes& bytes,
    absl::FunctionRef<absl::Status(const Item&, Range, Bytes*)> take) {
  ASSIGN_OR_RETURN(const auto header, bytes.Get<KpackHeader>(0));
  if (header.version != 1) {
    return absl::DataLossError(absl::StrCat(
        "it is a kpack archive of the unknown version ", header.version));
  }
  KpackContents table;
  RETURN_IF_ERROR(WalkMessagePack(bytes.Stream(header.table_offset), table));
  if (table.too_large()) return TooManyEntries();
  const bool compressed = table.scheme == "zstd-per-kernel";
  if (compressed) {
    ASSIGN_OR_RETURN(table.blobs, ListFrames(bytes, table.frames));
  } else if (table.scheme != "none") {
    return absl::DataLossError(
        absl::StrCat("it has the unknown compression ", table.scheme));
  }

  // In the order of the file, which a reader of pieces prefers.
  std::ranges::sort(table.items, {}, [](const Item& item) {
    return std::tie(item.ordinal, item.unit, item.label, item.size);
  });
  uint64_t expanded = 0;
  for (const Item& item : table.items) {
    if (item.ordinal >= table.blobs.size() || item.unit.empty()) {
      return absl::DataLossError("its table names code that it lacks");
    }
    const Range range = table.blobs[item.ordinal];
    RETURN_IF_ERROR(bytes.CheckRange(range.offset, range.size));
    const uint64_t size = compressed ? item.size : range.size;
    if (size > kMaxExpandedBundleSize - expanded) {
      return OverLimit("the expanded size of its code",
                       kMaxExpandedBundleSize >> 30, "GiB");
    }
    expanded += size;
    Slice blob(bytes, range.offset, range.size);
    ASSIGN_OR_RETURN(const std::string start, blob.ReadUpTo(0, 4));
    if (!start.empty() && LeadingZeros(start) == start.size()) {
      RETURN_IF_ERROR(take(item, range, nullptr));
    } else if (compressed) {
      Decompressor expander(Decompressor::Method::kZstd, blob.Stream());
      ForwardBytes code(expander.Output(), item.size);
      RETURN_IF_ERROR(take(item, range, &code));
    } else {
      RETURN_IF_ERROR(take(item, range, &blob));
    }
  }
  return absl::OkStatus();
}

struct Marker final : MessagePackVisitor {
  void OnString(Keys keys, absl::string_view value) override {
    if (keys.size() == 1 && keys[0] == "kernel_name") {
      name = ValidUtf8(value.substr(0, kMaxPathSize));
    }
  }

  std::string name;
};

}  // namespace

bool StartsAsKpack(absl::string_view start) {
  return absl::StartsWith(start, "KPAK");
}

absl::Status ReadKpack(Bytes& bytes, Depth depth, bool divides,
                       v1::FileFacts& facts) {
  std::map<std::string, v1::CodeUnit> units;
  std::set<gpu::Processor> processors;
  uint64_t end = sizeof(KpackHeader);
  RETURN_IF_ERROR(WalkItems(
      bytes, [&](const Item& item, Range stored, Bytes* code) -> absl::Status {
        v1::CodeEntry& entry = *units[item.unit].add_entries();
        entry.set_offset(stored.offset);
        entry.set_size(stored.size);
        divides = divides && stored.offset >= end;
        end = stored.offset + stored.size;
        if (code == nullptr) return absl::OkStatus();
        const std::optional<gpu::Target> target = ParseTarget(item.label);
        if (target) processors.insert(target->processor());
        return ReadLabelledCode(item.label, *code, depth, entry);
      }));
  for (auto& [name, unit] : units) {
    unit.set_kpack_name(name);
    for (v1::CodeEntry& entry : *unit.mutable_entries()) {
      if (!divides || processors.size() < 2) entry.clear_offset();
    }
    *facts.add_units() = std::move(unit);
  }
  return absl::OkStatus();
}

absl::Status ForEachKpackEntry(
    Bytes& archive, absl::FunctionRef<absl::Status(const KpackEntry&)> take) {
  return WalkItems(archive, [&](const Item& item, Range, Bytes* code) {
    const std::optional<gpu::Target> target = ParseTarget(item.label);
    return target && code != nullptr
               ? take({BinaryOfKpackUnit(item.unit), *target, *code})
               : absl::OkStatus();
  });
}

absl::StatusOr<std::string> ReadKpackMarker(Bytes& marker) {
  Marker visitor;
  RETURN_IF_ERROR(WalkMessagePack(marker.Stream(), visitor));
  if (visitor.name.empty()) {
    return absl::DataLossError("its kpack marker names no code");
  }
  return visitor.name;
}

}  // namespace gfxdepot::artifact
