#include "artifact/layout.h"

#include <algorithm>

#include "artifact/formats/scanners.h"
#include "artifact/limits.h"

namespace gfxdepot::artifact {
namespace {

constexpr uint64_t kFrameMargin = 1024;

// From the unit's own offset, and rising. None is empty.
std::vector<Range> StretchesOf(const v1::CodeUnit& unit) {
  if (unit.room() > 0) return {{0, unit.room()}};
  std::vector<Range> stretches;
  if (unit.divisible()) {
    stretches.push_back({0, BundleTable(unit).size()});
  } else if (!IsDivisibleKpack(unit)) {
    return stretches;
  }
  for (const v1::CodeEntry& entry : unit.entries()) {
    stretches.push_back({entry.offset(), entry.size()});
  }
  std::erase_if(stretches, [](const Range& range) { return range.size == 0; });
  std::ranges::sort(stretches, {}, &Range::offset);
  return stretches;
}

bool HasFittingFrames(const v1::CodeUnit& unit) {
  const bool has_room = unit.room() > 0;
  const uint32_t version = unit.compressed_version();
  if (has_room && (unit.divisible() || !unit.kpack_name().empty() ||
                   (version != 2 && version != 3))) {
    return false;
  }
  return std::ranges::all_of(unit.entries(), [&](const v1::CodeEntry& entry) {
    const uint64_t size = has_room ? entry.size() : 0;
    // zstd adds little to what it cannot compress.
    return size <= kMaxExpandedBundleSize &&
           entry.frames().empty() == (size == 0) &&
           SizeOfFrames(entry) <= 2 * size + kFrameMargin;
  });
}

}  // namespace

uint64_t SizeOfFrames(const v1::CodeEntry& entry) {
  uint64_t size = 0;
  for (const v1::FilePiece& frame : entry.frames()) size += frame.size();
  return size;
}

bool IsDivisibleKpack(const v1::CodeUnit& unit) {
  return !unit.kpack_name().empty() && !unit.divisible() &&
         std::ranges::any_of(unit.entries(), &v1::CodeEntry::offset);
}

bool IsDivided(const v1::FileFacts& facts) {
  return std::ranges::any_of(facts.units(), [](const v1::CodeUnit& unit) {
    return unit.room() > 0 || IsDivisibleKpack(unit);
  });
}

bool IsLaidOut(const v1::FileEntry& file) {
  std::vector<Range> all;
  // Bundles follow each other, but the units of a kpack archive are mingled.
  uint64_t position = 0;
  for (const v1::CodeUnit& unit : file.facts().units()) {
    if (!HasFittingFrames(unit)) return false;
    const uint64_t earliest = IsDivisibleKpack(unit) ? 0 : position;
    for (const auto& [offset, size] : StretchesOf(unit)) {
      if (unit.offset() < earliest || unit.offset() > file.size()) return false;
      const uint64_t rest = file.size() - unit.offset();
      if (offset > rest || size > rest - offset) return false;
      all.push_back({unit.offset() + offset, size});
      position = all.back().offset + size;
    }
  }
  std::ranges::sort(all, {}, &Range::offset);
  return std::ranges::adjacent_find(all, [](const Range& a, const Range& b) {
           return a.offset + a.size > b.offset;
         }) == all.end();
}

std::vector<uint64_t> SpanEnds(const v1::FileEntry& file) {
  std::vector<uint64_t> ends = {file.size()};
  for (const v1::CodeUnit& unit : file.facts().units()) {
    for (const auto& [offset, size] : StretchesOf(unit)) {
      ends.push_back(unit.offset() + offset);
      ends.push_back(unit.offset() + offset + size);
    }
  }
  std::ranges::sort(ends);
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  std::erase(ends, 0);
  return ends;
}

}  // namespace gfxdepot::artifact
