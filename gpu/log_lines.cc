#include "gpu/log_lines.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gpu/name_mentions.h"

// A line holds clues: names, archs, PCI ids and addresses, and the numbers that
// a program gives its devices. Clues that follow each other are of one GPU,
// until one comes that cannot be.
#include "gpu/pattern.h"

namespace gfxdepot::gpu {
namespace {

constexpr size_t kMaxHeadingSize = 40;

// A sighting with one thing in it.
struct Clue {
  size_t at = 0;
  Sighting sighting;
  // What its name or id allows.
  ProcessorSet processors = {};
};

// Calls `take` with the offset and the text of each match's first group.
void ForEach(absl::string_view line, const RE2& pattern,
             absl::FunctionRef<void(size_t, const std::string&)> take) {
  re2::StringPiece rest(line.data(), line.size());
  re2::StringPiece group;
  for (size_t count = 0;
       count <= kMaxSightings && RE2::FindAndConsume(&rest, pattern, &group);
       ++count) {
    take(group.data() - line.data(), std::string(group));
  }
}

struct Numbering {
  RE2 pattern;
  // Whether the numbers are HIP's, unless the line is about Vulkan.
  bool runtime;
};

const auto& Numberings() {
  static const auto* const numberings = new std::array<Numbering, 9>{{
      {R"((?i)\bdevice (\d{1,3}) ?:)", true},
      {R"((?i)\b(?:gpu|id|idx|index)(?:=|": ?"?)(\d{1,3})(?:[\s",}]|$))", true},
      {R"(\b(?:ROCm|Vulkan)(\d{1,2})(?:[: ]|$))", true},
      {R"((?i)\bcuda:(\d{1,3})\b)", true},
      {R"((?i)(?:^|\s)\[(\d{1,3})\] (?:rocm|gfx))", true},
      {R"((?i)vulkan: (\d{1,3}) =)", false},
      {R"((?i)\b(?:gpu ?[#\[]?|device[ -]#?|card)(\d{1,2})\]?\s*[:,])", false},
      // A row of rocm-smi's table.
      {R"(^ *(\d{1,3}) +\d+ +0x[0-9a-f]{4}\b)", false},
      {R"((?i)\b(?:uuid|id|gpu)=((?:gpu-)?[0-9a-f]{8}[0-9a-f-]{8,}))", false},
  }};
  return *numberings;
}

bool Overlap(const ProcessorSet& a, const ProcessorSet& b) {
  return a.empty() || b.empty() || std::ranges::any_of(a, [&](const auto& one) {
           return b.contains(one);
         });
}

bool SaysSomething(const Sighting& sighting) {
  return sighting.printed || sighting.device_id || !sighting.name.empty();
}

class LineReader {
 public:
  LineReader(bool typed, const Tables& tables)
      : typed_(typed), tables_(tables), names_(tables) {}

  // `archs` are the devices' archs in the line, which starts at `offset`.
  void Read(absl::string_view line, size_t offset,
            absl::Span<const ArchMention> archs) {
    std::vector<Clue> clues;
    for (const ArchMention& arch : archs) {
      if (arch.role != ArchRole::kDevice) continue;
      Sighting& sighting = Add(arch.begin - offset, arch.strength, clues);
      sighting.printed = arch.target;
      sighting.seat = arch.seat;
    }
    AddNames(line, offset, clues);
    AddIds(line, clues);
    heading_ = line.size() <= kMaxHeadingSize ? line : "";
    if (clues.empty()) return;
    AddPlaces(line, clues);
    std::ranges::sort(clues, {}, &Clue::at);
    Clue gpu = {.sighting = {.strength = Strength::kImplied}};
    for (Clue& clue : clues) {
      if (!Fits(clue, gpu)) Finish(gpu);
      Join(std::move(clue), gpu);
    }
    Finish(gpu);
  }

  std::vector<Sighting>& sightings() { return sightings_; }

 private:
  static Sighting& Add(size_t at, Strength strength, std::vector<Clue>& clues) {
    clues.push_back({at, {.strength = strength}});
    return clues.back().sighting;
  }

  Setting SettingOf(absl::string_view line) const {
    static const RE2 kHardware(
        R"((?i)\b([id]?gpu\d?|graphics|video|vga|card|amdgpu|drm|asic|chip|)"
        R"([ac]pu|processor|ryzen|device([ _-]?(name|\d+))?)\b)",
        RE2::Latin1);
    if (typed_) return Setting::kTyped;
    return Has(line, kHardware) || Has(heading_, kHardware)
               ? Setting::kAboutHardware
               : Setting::kLog;
  }

  void AddNames(absl::string_view line, size_t offset,
                std::vector<Clue>& clues) {
    static const RE2 kLabel(
        R"((?i)\b([id]?gpu ?\d?|graphics|card|device ?name|device)\s*)"
        R"((:|=|\n)\W*$)",
        RE2::Latin1);
    std::vector<NameMention> names = names_.Find(line, SettingOf(line));
    SeatNames(line, offset, names);
    for (NameMention& name : names) {
      Strength& strength = name.sighting.strength;
      if (strength == Strength::kPassing && name.begin < kMaxDescriptionSize &&
          Has(absl::StrCat(heading_, "\n", line.substr(0, name.begin)),
              kLabel)) {
        strength = Strength::kStated;
      }
      clues.push_back(
          {name.begin, std::move(name.sighting), std::move(name.processors)});
    }
  }

  bool IsProduct(const Sighting& sighting) const {
    static const RE2 kProduct(R"((?i)radeon|instinct|rx ?\d|mi ?\d\d|\d ?xt)",
                              RE2::Latin1);
    static const RE2 kSentence(R"( [a-z]{3,} [a-z]|[a-z]ed\b)", RE2::Latin1);
    return sighting.strength >= Strength::kClaimed &&
           Has(sighting.name, kProduct) && !NamesCpu(sighting.name) &&
           (typed_ || !Has(sighting.name, kSentence));
  }

  // Products with commas between them, or at the starts of lines that follow
  // each other, are a list of GPUs.
  void SeatNames(absl::string_view line, size_t offset,
                 std::vector<NameMention>& names) {
    static const RE2 kComma(R"(^\W*([,;+&]|and)\W*$)", RE2::Latin1);
    static const RE2 kNoWords(R"(^\W*$)", RE2::Latin1);
    // A table of back ends has a row for each that sees the GPU.
    static const RE2 kBackEnd(R"((?i)\((vulkan|rocm|opencl)\b)", RE2::Latin1);
    if (names.empty() || !IsProduct(names[0].sighting) || Has(line, kBackEnd) ||
        !Has(line.substr(0, names[0].begin), kNoWords)) {
      column_.reset();
    } else {
      if (!column_) column_ = {absl::StrCat("column ", offset), 0};
      names[0].sighting.seat = column_;
      ++column_->index;
    }
    for (size_t i = 1; i < names.size(); ++i) {
      NameMention& last = names[i - 1];
      if (!IsProduct(last.sighting) || !IsProduct(names[i].sighting) ||
          !Has(line.substr(last.end, names[i].begin - last.end), kComma)) {
        continue;
      }
      Seat seat = last.sighting.seat.value_or(
          Seat{absl::StrCat("row ", offset + last.begin), 0});
      last.sighting.seat = seat;
      ++seat.index;
      if (column_ && column_->roster == seat.roster) ++column_->index;
      names[i].sighting.seat = seat;
    }
  }

  void AddIds(absl::string_view line, std::vector<Clue>& clues) {
    static const RE2 kWithVendor(
        R"((?i)(?:\b(?:0x)?1002:(?:0x)?|ven_1002&dev_|v00001002d0000|)"
        R"(\[amd/ati\] device )([0-9a-f]{4}))",
        RE2::Latin1);
    static const RE2 kLabelled(
        R"((?i)(?:\b(?:device|chip|pci)[ _-]?id\W{1,30}(?:0x)?|node \[0x|)"
        R"((?:processor|graphics|\)) \(0x|^ *\d+ +\d+ +0x)([0-9a-f]{4})\b)",
        RE2::Latin1);
    static const RE2 kDecimal(R"(vendor=4098 device=(\d+))", RE2::Latin1);
    static const RE2 kVendor(R"((?i)\bvendor[ _-]?id\W+(?:0x)?([0-9a-f]{4})\b)",
                             RE2::Latin1);
    static const RE2 kSubsystem("(?i)subsystem|sdevice", RE2::Latin1);
    ForEach(line, kVendor, [&](size_t, const std::string& id) {
      other_vendor_ = id != "1002" && id != "4098";
    });
    const auto add = [&](size_t at, uint32_t id, bool ours) {
      const Chip* chip = tables_.FindByPciId(id);
      if (chip == nullptr && !(ours && MayBeGpu(id, line))) return;
      const size_t label = at - std::min<size_t>(at, 100);
      if (Has(line.substr(label, at - label), kSubsystem)) return;
      Add(at, chip ? Strength::kStated : Strength::kImplied, clues).device_id =
          id;
      if (chip != nullptr) clues.back().processors = {chip->processor};
    };
    ForEach(line, kWithVendor, [&](size_t at, const std::string& id) {
      add(at, std::stoul(id, nullptr, 16), /*ours=*/true);
    });
    ForEach(line, kLabelled, [&](size_t at, const std::string& id) {
      if (!other_vendor_) add(at, std::stoul(id, nullptr, 16), /*ours=*/false);
    });
    ForEach(line, kDecimal, [&](size_t at, const std::string& digits) {
      uint32_t id = 0;
      if (absl::SimpleAtoi(digits, &id)) add(at, id, /*ours=*/false);
    });
  }

  // A card's bridges and audio have AMD's vendor id too.
  static bool MayBeGpu(uint32_t id, absl::string_view line) {
    return id >= 0x1000 && id < 0xa000 && id != 0x1478 && id != 0x1479 &&
           !NamesOtherFunction(line.substr(0, kMaxDescriptionSize));
  }

  void AddPlaces(absl::string_view line, std::vector<Clue>& clues) {
    static const RE2 kAddress(
        R"((?i)\b([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])\b)", RE2::Latin1);
    static const RE2 kVulkan(R"((?i)library\W+vulkan|vulkan(\d|:))",
                             RE2::Latin1);
    ForEach(line, kAddress, [&](size_t at, const std::string& address) {
      Add(at, Strength::kImplied, clues).pci_address =
          absl::AsciiStrToLower(address);
    });
    const bool vulkan = Has(line, kVulkan);
    // A line's first way of numbering is the one that counts.
    for (const Numbering& numbering : Numberings()) {
      const size_t before = clues.size();
      ForEach(line, numbering.pattern, [&](size_t at, const std::string& key) {
        Seat seat = {
            .roster = (vulkan ? "vulkan " : "") + numbering.pattern.pattern(),
            .runtime = numbering.runtime && !vulkan};
        if (!absl::SimpleAtoi(key, &seat.index)) {
          seat.index = uuids_.emplace(key, uuids_.size()).first->second;
        }
        Add(at, Strength::kImplied, clues).seat = seat;
      });
      if (clues.size() > before) return;
    }
  }

  // An override hardly ever makes a card pass for an integrated GPU.
  bool MayPrint(const ProcessorSet& hardware,
                const std::optional<Target>& printed) const {
    return !printed || hardware.empty() ||
           !tables_.IsIntegrated(printed->processor()) ||
           tables_.IsIntegrated(*hardware.begin());
  }

  bool Fits(const Clue& clue, const Clue& gpu) const {
    const Sighting& a = clue.sighting;
    const Sighting& b = gpu.sighting;
    if (a.seat && b.seat && a.seat->roster == b.seat->roster &&
        a.seat->index != b.seat->index) {
      return false;
    }
    if (a.printed && b.printed &&
        a.printed->processor() != b.printed->processor()) {
      return false;
    }
    if (!a.pci_address.empty() && !b.pci_address.empty()) {
      return a.pci_address == b.pci_address;
    }
    if (a.device_id && b.device_id) return a.device_id == b.device_id;
    if (!a.name.empty() && !b.name.empty()) {
      // A CPU is not the card beside it, nor is a GPU that has no name.
      if (clue.processors.empty() != gpu.processors.empty() &&
          std::min(a.strength, b.strength) != Strength::kPassing) {
        return false;
      }
    }
    if (!Overlap(clue.processors, gpu.processors)) return false;
    // A CPU's name says nothing of the arch that stands beside it.
    const auto implied = [](const Clue& name, const Sighting& other) {
      return name.sighting.strength == Strength::kImplied &&
             !name.sighting.name.empty() && other.printed;
    };
    return !implied(clue, b) && !implied(gpu, a) &&
           (b.seat || (MayPrint(clue.processors, b.printed) &&
                       MayPrint(gpu.processors, a.printed)));
  }

  static void Join(Clue clue, Clue& gpu) {
    Sighting& from = clue.sighting;
    Sighting& into = gpu.sighting;
    into.strength = std::max(into.strength, from.strength);
    if (from.printed) into.printed = from.printed;
    if (from.device_id) into.device_id = from.device_id;
    if (!into.seat) into.seat = std::move(from.seat);
    if (!from.pci_address.empty()) into.pci_address = from.pci_address;
    const bool tells_more = !clue.processors.empty() &&
                            (gpu.processors.empty() ||
                             clue.processors.size() < gpu.processors.size());
    if (into.name.empty()) {
      into.name = std::move(from.name);
    } else if (tells_more && !from.name.empty()) {
      absl::StrAppend(&into.name, ", ", from.name);
    }
    if (tells_more) gpu.processors = std::move(clue.processors);
  }

  void Finish(Clue& gpu) {
    Sighting& sighting = gpu.sighting;
    if (SaysSomething(sighting)) {
      // Programs number CPUs too.
      if (sighting.strength == Strength::kImplied) sighting.seat.reset();
      if (sighting.seat) sighting.strength = Strength::kStated;
      sightings_.push_back(std::move(sighting));
    }
    gpu = {.sighting = {.strength = Strength::kImplied}};
  }

  const bool typed_;
  const Tables& tables_;
  NameFinder names_;
  std::vector<Sighting> sightings_;
  // The line before, if it is short.
  absl::string_view heading_;
  // The next seat, if the line before began with a product.
  std::optional<Seat> column_;
  // The last vendor id was not AMD's, so neither is a device id after it.
  bool other_vendor_ = false;
  std::map<std::string, size_t> uuids_;
};

}  // namespace

bool IsTyped(absl::string_view text) {
  constexpr size_t kMaxTypedSize = 400;
  constexpr size_t kMaxWordsInLine = 8;
  static const RE2 kOutput(R"(=|:\s|[{}$]|\S   +\S|(?i:error|fail|not found))",
                           RE2::Latin1);
  text = absl::StripAsciiWhitespace(text);
  if (text.size() > kMaxTypedSize || Has(text, kOutput)) return false;
  const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
  return lines.size() == 1 || std::ranges::all_of(lines, [](auto line) {
           const std::vector<absl::string_view> words =
               absl::StrSplit(line, ' ', absl::SkipEmpty());
           return words.size() <= kMaxWordsInLine;
         });
}

std::vector<Sighting> ReadLogLines(absl::string_view text,
                                   absl::Span<const ArchMention> archs,
                                   bool typed, const Tables& tables) {
  LineReader reader(typed, tables);
  for (const absl::string_view line :
       absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    if (reader.sightings().size() > kMaxSightings) break;
    const size_t offset = line.data() - text.data();
    size_t count = 0;
    while (count < archs.size() && archs[count].begin < offset + line.size()) {
      ++count;
    }
    reader.Read(line, offset, archs.first(count));
    archs.remove_prefix(count);
  }
  return std::move(reader.sightings());
}

}  // namespace gfxdepot::gpu
