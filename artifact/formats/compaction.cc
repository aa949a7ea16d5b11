#include "artifact/formats/compaction.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "artifact/formats/elf_layout.h"
#include "artifact/formats/scanners.h"
#include "artifact/limits.h"

namespace gfxdepot::artifact {
namespace {

absl::Status Unsafe(absl::string_view why) {
  return absl::FailedPreconditionError(why);
}

template <typename T>
std::string BytesOf(const T* values, size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

// By the offsets at which the bundles were: where they are now.
using Moves = std::map<uint64_t, Range>;

// Returns its new size. It has the file to itself up to `end`.
absl::StatusOr<uint64_t> PackBundle(Bytes& file, v1::CodeUnit bundle,
                                    uint64_t end, uint64_t to,
                                    Compaction& plan) {
  const uint64_t from = bundle.offset();
  if (!bundle.divisible()) {
    uint64_t size = end - from;
    if (bundle.compressed_version() != 0) {
      Slice rest(file, from, size);
      ASSIGN_OR_RETURN(size, SizeOfCompressedBundle(rest));
    }
    plan.copies.push_back({from, to, size});
    return size;
  }
  const v1::CodeUnit old = bundle;
  const uint64_t size = PlaceEntries(bundle);
  plan.patches[to] = BundleTable(bundle);
  for (int i = 0; i < old.entries_size(); ++i) {
    const uint64_t length = old.entries(i).size();
    // An empty entry may claim any offset.
    if (length == 0) continue;
    plan.copies.push_back({from + old.entries(i).offset(),
                           to + bundle.entries(i).offset(), length});
  }
  return size;
}

// Moves the bundles of that range towards its start.
absl::StatusOr<Moves> PackBundles(Bytes& file, Range range, Compaction& plan) {
  v1::FileFacts facts;
  RETURN_IF_ERROR(ReadBundles(file, range.offset, range.size, Depth::kHeaders,
                              nullptr, facts));
  if (facts.units().empty()) return Unsafe("it has no bundle");
  Moves moves;
  uint64_t to = range.offset;
  for (int i = 0; i < facts.units_size(); ++i) {
    const uint64_t end = i + 1 < facts.units_size()
                             ? facts.units(i + 1).offset()
                             : range.offset + range.size;
    ASSIGN_OR_RETURN(const uint64_t size,
                     PackBundle(file, facts.units(i), end, to, plan));
    moves[facts.units(i).offset()] = {to, size};
    to = RoundUp(to + size, kCodeAlignment);
  }
  return moves;
}

uint64_t EndOf(const Moves& moves) {
  return moves.rbegin()->second.offset + moves.rbegin()->second.size;
}

class LibraryCompactor {
 public:
  LibraryCompactor(Bytes& file, Range bundles)
      : file_(file), old_(bundles), old_end_(bundles.offset + bundles.size) {}

  absl::StatusOr<std::optional<Compaction>> Plan() && {
    RETURN_IF_ERROR(ReadHeaders());
    ASSIGN_OR_RETURN(moves_, PackBundles(file_, old_, plan_));
    table_ = RoundUp(EndOf(moves_), alignof(elf::Segment));
    kept_end_ = table_ + (segments_.size() + 1) * sizeof(elf::Segment);
    uint64_t page = kCodeAlignment;
    for (const elf::Segment& segment : segments_) {
      if (segment.type == elf::kLoadSegment) {
        page = std::max(page, segment.alignment);
      }
    }
    dropped_ = (old_end_ - std::min(kept_end_, old_end_)) / page * page;
    if (dropped_ == 0) return std::nullopt;

    RETURN_IF_ERROR(FindHome());
    RETURN_IF_ERROR(MendPointers());
    MendHeaders();
    plan_.size = file_.size() - dropped_;
    plan_.copies.push_back({0, 0, old_.offset});
    plan_.copies.push_back(
        {old_end_, old_end_ - dropped_, file_.size() - old_end_});
    return std::move(plan_);
  }

 private:
  absl::Status ReadHeaders() {
    ASSIGN_OR_RETURN(header_, file_.Get<elf::Header>(0));
    ASSIGN_OR_RETURN(segments_,
                     file_.GetArray<elf::Segment>(header_.segments_offset,
                                                  header_.segment_count));
    ASSIGN_OR_RETURN(sections_,
                     file_.GetArray<elf::SectionHeader>(header_.sections_offset,
                                                        header_.section_count));
    return absl::OkStatus();
  }

  bool Overlaps(uint64_t offset, uint64_t size) const {
    return size > 0 && offset < old_end_ && offset + size > old_.offset;
  }

  // The section of the bundles, and the segment that maps it.
  absl::Status FindHome() {
    if (header_.type != elf::kSharedObject) {
      return Unsafe(
          "its addresses are fixed, so no list of its pointers exists");
    }
    if (Overlaps(0, sizeof header_) ||
        Overlaps(header_.sections_offset,
                 sections_.size() * sizeof(elf::SectionHeader))) {
      return Unsafe("its headers lie among its GPU code");
    }
    for (elf::SectionHeader& section : sections_) {
      if (section.type == elf::kNoBitsSection ||
          !Overlaps(section.offset, section.size)) {
        continue;
      }
      if (section_ != nullptr) return Unsafe("its sections overlap");
      section_ = &section;
    }
    const auto maps_them = [&](const elf::Segment& segment) {
      return Overlaps(segment.offset, segment.size);
    };
    const auto home = std::ranges::find_if(segments_, maps_them);
    const auto first =
        std::ranges::find(segments_, elf::kLoadSegment, &elf::Segment::type);
    // Older kernels look for a program's table as if the first segment held it.
    if (std::ranges::count_if(segments_, maps_them) != 1 ||
        home->type != elf::kLoadSegment || home->offset > old_.offset ||
        home->offset + home->size < old_end_ ||
        section_->address - old_.offset != home->address - home->offset ||
        first->address - first->offset != home->address - home->offset) {
      return Unsafe("its GPU code is not mapped in the usual way");
    }
    home_ = home - segments_.begin();
    return absl::OkStatus();
  }

  template <typename T>
  absl::StatusOr<std::vector<T>> TableOf(const elf::SectionHeader& section) {
    if (section.size > kMaxMetadataSize) return Unsafe("a table is too large");
    return file_.GetArray<T>(section.offset, section.size / sizeof(T));
  }

  uint64_t Shifted(uint64_t offset) const {
    return offset >= old_end_ ? offset - dropped_ : offset;
  }

  template <typename T>
  void Write(uint64_t old_offset, const T& value) {
    plan_.patches[Shifted(old_offset)] = BytesOf(&value);
  }

  bool IsAmongBundles(uint64_t address) const {
    return address - section_->address < old_.size;
  }

  // Null unless a bundle started at that address.
  const Range* MoveOf(uint64_t address) const {
    const auto move = moves_.find(address - section_->address + old_.offset);
    return move == moves_.end() ? nullptr : &move->second;
  }

  uint64_t AddressOf(uint64_t offset) const {
    return offset - old_.offset + section_->address;
  }

  // The new value of a pointer that the loader sets.
  absl::StatusOr<uint64_t> Follow(uint64_t address) {
    if (!IsAmongBundles(address)) return address;
    const Range* move = MoveOf(address);
    if (move == nullptr) return Unsafe("it points into the middle of a bundle");
    pointed_at_.insert(move);
    return AddressOf(move->offset);
  }

  // Where a pointer has its value in the file, if it has.
  std::optional<uint64_t> OffsetOf(uint64_t address) const {
    for (const elf::Segment& segment : segments_) {
      if (segment.type == elf::kLoadSegment &&
          address - segment.address < segment.size) {
        return address - segment.address + segment.offset;
      }
    }
    return std::nullopt;
  }

  absl::Status MendInPlace(uint64_t address) {
    if (IsAmongBundles(address)) return Unsafe("its GPU code is relocated");
    const std::optional<uint64_t> offset = OffsetOf(address);
    if (!offset) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto value, file_.Get<uint64_t>(*offset));
    ASSIGN_OR_RETURN(const uint64_t mended, Follow(value));
    if (mended != value) Write(*offset, mended);
    return absl::OkStatus();
  }

  absl::Status MendRelocations(const elf::SectionHeader& section) {
    ASSIGN_OR_RETURN(auto relocations, TableOf<elf::Relocation>(section));
    std::vector<elf::Symbol> symbols;
    if (section.link < sections_.size()) {
      ASSIGN_OR_RETURN(symbols, TableOf<elf::Symbol>(sections_[section.link]));
    }
    const uint32_t relative = header_.machine == elf::kAarch64
                                  ? elf::kAarch64Relative
                                  : elf::kX8664Relative;
    for (size_t i = 0; i < relocations.size(); ++i) {
      elf::Relocation& one = relocations[i];
      if (IsAmongBundles(one.address)) {
        return Unsafe("its GPU code is relocated");
      }
      if (one.symbol < symbols.size() && IsOfBundles(symbols[one.symbol])) {
        if (one.addend != 0) return Unsafe("it points beside a bundle");
        RETURN_IF_ERROR(Follow(symbols[one.symbol].value).status());
      } else if (one.type == relative && IsAmongBundles(one.addend)) {
        ASSIGN_OR_RETURN(one.addend, Follow(one.addend));
        Write(section.offset + i * sizeof one, one);
        // GNU's linker writes the addend there too.
        RETURN_IF_ERROR(MendInPlace(one.address));
      }
    }
    return absl::OkStatus();
  }

  // An even word is an address. An odd one has a bit for each of the next 63.
  absl::Status MendPackedRelocations(const elf::SectionHeader& section) {
    constexpr uint64_t kWord = sizeof(uint64_t);
    ASSIGN_OR_RETURN(const auto words, TableOf<uint64_t>(section));
    uint64_t next = 0;
    for (const uint64_t word : words) {
      const bool is_address = word % 2 == 0;
      if (is_address) next = word;
      for (uint64_t bits = is_address ? 1 : word >> 1; bits != 0;
           bits &= bits - 1) {
        RETURN_IF_ERROR(MendInPlace(next + std::countr_zero(bits) * kWord));
      }
      next += is_address ? kWord : 63 * kWord;
    }
    return absl::OkStatus();
  }

  bool IsOfBundles(const elf::Symbol& symbol) const {
    return symbol.section == section_ - sections_.data();
  }

  absl::Status MendSymbols(const elf::SectionHeader& section) {
    ASSIGN_OR_RETURN(auto symbols, TableOf<elf::Symbol>(section));
    for (size_t i = 0; i < symbols.size(); ++i) {
      elf::Symbol& symbol = symbols[i];
      if (!IsOfBundles(symbol)) continue;
      const Range* move = MoveOf(symbol.value);
      if (move == nullptr) return Unsafe("it has a symbol within a bundle");
      symbol.value = AddressOf(move->offset);
      if (symbol.size != 0) symbol.size = move->size;
      Write(section.offset + i * sizeof symbol, symbol);
    }
    return absl::OkStatus();
  }

  absl::Status MendPointers() {
    for (const elf::SectionHeader& section : sections_) {
      const bool loaded = (section.flags & elf::kLoadedFlag) != 0;
      if (section.type == elf::kSymbolsSection ||
          section.type == elf::kDynamicSymbolsSection) {
        RETURN_IF_ERROR(MendSymbols(section));
      } else if (loaded && section.type == elf::kRelocationsSection) {
        RETURN_IF_ERROR(MendRelocations(section));
      } else if (loaded && section.type == elf::kPackedRelocationsSection) {
        RETURN_IF_ERROR(MendPackedRelocations(section));
      }
    }
    // Otherwise its code has some other way to them, which cannot be mended.
    return pointed_at_.size() == moves_.size()
               ? absl::OkStatus()
               : Unsafe("the pointer to one of its bundles was not found");
  }

  // The segment is split at the gap. With one more entry their table no longer
  // fits its place, so it follows the bundles.
  void MendHeaders() {
    elf::Segment rest = segments_[home_];
    const uint64_t skipped = old_end_ - rest.offset;
    rest.offset += skipped;
    rest.address += skipped;
    rest.physical_address += skipped;
    rest.size -= skipped;
    rest.memory_size -= skipped;
    elf::Segment& home = segments_[home_];
    home.size = home.memory_size = kept_end_ - home.offset;
    if (rest.memory_size > 0) {
      segments_.insert(segments_.begin() + home_ + 1, rest);
    }
    for (elf::Segment& segment : segments_) {
      segment.offset = Shifted(segment.offset);
      if (segment.type != elf::kTableSegment) continue;
      segment.offset = table_;
      segment.address = segment.physical_address = AddressOf(table_);
      segment.size = segment.memory_size = segments_.size() * sizeof segment;
    }
    plan_.patches[table_] = BytesOf(segments_.data(), segments_.size());

    section_->size = EndOf(moves_) - old_.offset;
    for (elf::SectionHeader& section : sections_) {
      section.offset = Shifted(section.offset);
    }
    header_.segments_offset = table_;
    header_.segment_count = segments_.size();
    header_.sections_offset = Shifted(header_.sections_offset);
    plan_.patches[header_.sections_offset] =
        BytesOf(sections_.data(), sections_.size());
    Write(0, header_);
  }

  Bytes& file_;
  // The bundles' section, as it was.
  const Range old_;
  const uint64_t old_end_;
  elf::Header header_ = {};
  std::vector<elf::Segment> segments_;
  std::vector<elf::SectionHeader> sections_;
  elf::SectionHeader* section_ = nullptr;
  ptrdiff_t home_ = 0;

  Compaction plan_;
  Moves moves_;
  std::set<const Range*> pointed_at_;
  // Where the segments' table goes, and where it ends at the most.
  uint64_t table_ = 0;
  uint64_t kept_end_ = 0;
  // What follows the section is that much earlier in the file.
  uint64_t dropped_ = 0;
};

}  // namespace

absl::StatusOr<std::optional<Compaction>> PlanCompaction(Bytes& file) {
  ASSIGN_OR_RETURN(const std::string start, file.ReadUpTo(0, 64));
  if (StartsAsBundle(start)) {
    Compaction plan;
    ASSIGN_OR_RETURN(const Moves moves,
                     PackBundles(file, {0, file.size()}, plan));
    if (moves.size() > 1) return Unsafe("it holds several bundles");
    plan.size = EndOf(moves);
    if (plan.size >= file.size()) return std::nullopt;
    return plan;
  }
  if (!absl::StartsWith(start, elf::kMagic)) return std::nullopt;
  ASSIGN_OR_RETURN(const std::optional<HostLayout> layout, ReadElf(file));
  if (!layout || layout->bundles.size == 0) return std::nullopt;
  return LibraryCompactor(file, layout->bundles).Plan();
}

}  // namespace gfxdepot::artifact
