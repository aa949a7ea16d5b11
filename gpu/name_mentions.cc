#include "gpu/name_mentions.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gpu/pattern.h"

namespace gfxdepot::gpu {
namespace {

// Longer than any name, with all that Mesa adds to it.
constexpr size_t kMaxCellSize = 300;
constexpr size_t kMaxUnbrandedCells = 5000;

// Blanks the first group of every match.
void BlankAll(std::string& line, const RE2& pattern) {
  re2::StringPiece rest(line);
  re2::StringPiece match;
  while (RE2::FindAndConsume(&rest, pattern, &match)) {
    Blank(line, match.data() - line.data(), match.size());
  }
}

// The line with breaks between its cells, each of which may be a name, and
// without what only looks like one.
std::string Cells(absl::string_view line) {
  static const RE2 kNoName(
      // journald's host, a prompt, and a board's name for another GPU.
      R"((?i)(\d\d:\d\d:\d\d\S* \S+ [\w.-]+(?:\[\d+\])?: |[\w.-]+@[\w.-]+|)"
      R"(\b(?:subsystem|sdevice|host(?:name)?[:=])[^|"]{0,120}|)"
      // Paths, addresses, images and files.
      R"([^\s"'=,]*(?:\\|://)[^\s"',]*|(?:^|[\s"'=(])[~.]*/\w[^\s"',]*|)"
      R"((?-i:\b[a-z][\w.-]*/[a-z0-9][\w.]*-[^\s"',=]*)|)"
      R"([^\s"'=,]+\.(?:bin|gguf|safetensors|zip|7z|exe|dll|so|py|json|txt|log|)"
      R"(cpp|c|h)\b|)"
      // The driver's blocks and functions, which are named for the first chip
      // that had them.
      R"(<\w+>|(?-i:\b[a-z][a-z0-9]*_[a-z0-9_]+\b)))",
      RE2::Latin1);
  static const RE2 kBetween(
      R"((["'{}|;\t]|[\w.-]*=|(?: [a-z][a-z-]{3,})?:(?: |$)|, ?| [-+&@] |)"
      R"( (?:and|or|vs) ))",
      RE2::Latin1);
  static const RE2 kMesa(R"((?i)(radeonsi), )", RE2::Latin1);
  std::string cells(line);
  // Mesa's name for the chip belongs to the product's.
  RE2::GlobalReplace(&cells, kMesa, R"(\1/ )");
  BlankAll(cells, kNoName);
  re2::StringPiece rest(cells);
  re2::StringPiece match;
  while (RE2::FindAndConsume(&rest, kBetween, &match)) {
    cells.replace(match.data() - cells.data(), match.size(), match.size(),
                  '\n');
  }
  absl::StrReplaceAll({{"   ", "\n\n\n"}}, &cells);
  return cells;
}

// The name in a cell that may have other words around it.
absl::string_view Trimmed(absl::string_view cell) {
  static const RE2 kStart(
      R"((?i)(\[amd/ati\]|\b(?:amd|ati|ryzen|radeon|instinct|navi ?\d+)\b))",
      RE2::Latin1);
  static const RE2 kRemark(
      R"(( ?\((?:[\d.:]{3}|gfx|0x|[^)]*$)| (?:with|is|has|was|detected)\b))",
      RE2::Latin1);
  re2::StringPiece match;
  if (RE2::PartialMatch({cell.data(), cell.size()}, kStart, &match) &&
      !absl::EndsWith(cell.substr(0, match.data() - cell.data()), "[")) {
    cell.remove_prefix(match.data() - cell.data());
  }
  int depth = 0;
  for (size_t i = 0; i < cell.size(); ++i) {
    depth += (cell[i] == '(') - (cell[i] == ')');
    if (depth < 0) cell = cell.substr(0, i);
  }
  if (RE2::PartialMatch({cell.data(), cell.size()}, kRemark, &match)) {
    cell = cell.substr(0, match.data() - cell.data());
  }
  return cell;
}

// The fewest words of a sentence that name the same processors.
absl::string_view Shortened(absl::string_view cell,
                            const ProcessorSet& processors,
                            const Tables& tables) {
  const auto take = [&](absl::string_view part) {
    const bool same = ProcessorsNamed(part, tables) == processors;
    if (same) cell = part;
    return same;
  };
  constexpr char kGaps[] = " (";
  constexpr size_t kMaxSentenceSize = 120;
  if (cell.size() > kMaxSentenceSize) return cell;
  while (cell.find_first_of(kGaps) != cell.npos &&
         take(cell.substr(cell.find_first_of(kGaps) + 1))) {
  }
  while (cell.find_last_of(kGaps) != cell.npos &&
         take(cell.substr(0, cell.find_last_of(kGaps)))) {
  }
  return cell;
}

// Empty if such a name is no sighting in this setting.
std::optional<Strength> StrengthOf(absl::string_view cell,
                                   const ProcessorSet& processors,
                                   Setting setting, const Tables& tables) {
  static const RE2 kCpu(
      R"((?i)ryzen|athlon|epyc|mi300a accelerator|\d compute cores|eng sample|)"
      R"(\d{4}(u|h[sx]?|g[et]?)\b)",
      RE2::Latin1);
  static const RE2 kBrand(
      R"((?i)radeon|instinct|firepro|\b(amd|ati)[ \]]|\brx ?\d|\bmi\d\d|)"
      R"(\d{4} ?(xtx?|gre)\b|\bradv\b|\bnavi ?\d\d)",
      RE2::Latin1);
  static const RE2 kModel(
      R"((?i)(radeon|instinct|firepro)\S*( (rx|hd|pro|ai|r\d))* [a-z]{0,2}\d{3})",
      RE2::Latin1);
  const bool of_card = std::ranges::any_of(
      processors, [&](const auto& one) { return !tables.IsIntegrated(one); });
  if (Has(cell, kCpu) && !absl::StrContains(cell, "[Radeon") &&
      (!of_card || absl::StrContains(cell, "Accelerator"))) {
    if (setting == Setting::kTyped) {
      return processors.empty() ? Strength::kImplied : Strength::kStated;
    }
    if (processors.empty() ||
        (setting == Setting::kLog && !Has(cell, kBrand))) {
      return std::nullopt;
    }
    return Strength::kImplied;
  }
  if (setting == Setting::kTyped || IsStockName(cell)) return Strength::kStated;
  if (processors.empty()) {
    if (Has(cell, kModel)) return Strength::kClaimed;
  } else if (Has(cell, kBrand)) {
    return Strength::kStated;
  } else if (setting == Setting::kAboutHardware) {
    return Strength::kPassing;
  }
  return std::nullopt;
}

void ReadCell(absl::string_view cell, size_t at, Setting setting,
              const Tables& tables, std::vector<NameMention>& names) {
  static const RE2 kArch(R"((?i)\W*gfx[\w:+-]+\W*)", RE2::Latin1);
  static const RE2 kNext(
      R"((?i)^(.*?\d.*?)(?: ?/ ?| with | )(?:amd|radeon|rx|\d{3,4}[a-z ]))",
      RE2::Latin1);
  if (RE2::FullMatch({cell.data(), cell.size()}, kArch)) return;
  std::optional<Sighting> sighting = SightingOf(cell, tables);
  if (!sighting.has_value()) return;
  re2::StringPiece first;
  if (NamesSeveralGpus(cell, tables) && !absl::StrContains(cell, '[') &&
      RE2::PartialMatch({cell.data(), cell.size()}, kNext, &first)) {
    const size_t second = cell.find_first_not_of(" /", first.size());
    ReadCell(cell.substr(0, first.size()), at, setting, tables, names);
    ReadCell(cell.substr(second), at + second, setting, tables, names);
    return;
  }
  const ProcessorSet processors = ProcessorsNamed(cell, tables);
  const std::optional<Strength> strength =
      StrengthOf(cell, processors, setting, tables);
  if (!strength.has_value()) return;
  if (setting != Setting::kTyped) {
    const absl::string_view trimmed = *strength == Strength::kPassing
                                          ? Shortened(cell, processors, tables)
                                          : Trimmed(cell);
    // A number in a log is an id only under a label.
    sighting->device_id.reset();
    if (!trimmed.empty() && ProcessorsNamed(trimmed, tables) == processors) {
      sighting->name = std::string(trimmed);
      at += trimmed.data() - cell.data();
    }
  } else if (sighting->printed && processors.empty() && !sighting->device_id &&
             !absl::StrContains(absl::AsciiStrToLower(cell), "radeon")) {
    return;
  }
  sighting->printed.reset();
  sighting->strength = *strength;
  const size_t end = at + sighting->name.size();
  // The cell may have ended at a comma in a remark.
  if (std::ranges::count(sighting->name, '(') >
      std::ranges::count(sighting->name, ')')) {
    sighting->name += ')';
  }
  names.push_back({at, end, *std::move(sighting), processors});
}

}  // namespace

std::vector<NameMention> NameFinder::Find(absl::string_view line,
                                          Setting setting) {
  static const RE2 kMayName(
      R"((?i)radeon|instinct|firepro|amd\b|\bati\b|\brx ?\d|\bmi\d|navi|)"
      R"(\d ?(xt|gre)|ryzen)",
      RE2::Latin1);
  // Any word may be a codename, and to look each up would take long in a text
  // that has no end of them.
  if (known_.size() > kMaxUnbrandedCells) setting = Setting::kLog;
  std::vector<NameMention> names;
  if (setting == Setting::kLog && !Has(line, kMayName)) return names;
  const std::string cells = Cells(line);
  for (absl::string_view cell : absl::StrSplit(cells, '\n')) {
    cell = absl::StripAsciiWhitespace(cell);
    if (cell.size() < 3) continue;
    const size_t at = cell.data() - cells.data();
    cell = line.substr(at, std::min(cell.size(), kMaxCellSize));
    if ((setting == Setting::kLog || known_.size() > kMaxUnbrandedCells) &&
        !Has(cell, kMayName)) {
      continue;
    }
    const auto [known, is_new] =
        known_.try_emplace({setting, std::string(cell)});
    if (is_new) ReadCell(cell, 0, setting, tables_, known->second);
    for (NameMention name : known->second) {
      name.begin += at;
      name.end += at;
      names.push_back(std::move(name));
    }
    if (names.size() > kMaxSightings) break;
  }
  return names;
}

bool IsStockName(absl::string_view name) {
  static const RE2 kStock(R"((?i)radeon[^a-z0-9]*(tm\W*)?graphics)",
                          RE2::Latin1);
  return Has(name, kStock);
}

}  // namespace gfxdepot::gpu
