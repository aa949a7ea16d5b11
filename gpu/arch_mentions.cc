#include "gpu/arch_mentions.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"

// An arch is judged by the word that it is part of, if any; else by the list
// that it is in, and the label before that.
#include "gpu/pattern.h"

namespace gfxdepot::gpu {
namespace {

// How far around an arch its meaning is looked for.
constexpr size_t kReach = 400;
// A machine has fewer kinds of GPU than a library has targets.
constexpr size_t kMaxKindsOfGpu = 3;

absl::string_view Last(absl::string_view text, size_t size) {
  return text.substr(text.size() - std::min(size, text.size()));
}

// The end of `text` after the last of `stops`, and its start before the first.
absl::string_view AfterLast(absl::string_view text, const char* stops) {
  return text.substr(text.find_last_of(stops) + 1);
}

absl::string_view BeforeFirst(absl::string_view text, const char* stops) {
  return text.substr(0, text.find_first_of(stops));
}

absl::string_view LineBefore(absl::string_view text, size_t at) {
  return AfterLast(Last(text.substr(0, at), kReach), "\n");
}

absl::string_view LineAfter(absl::string_view text, size_t at) {
  return BeforeFirst(text.substr(at, kReach), "\n");
}

bool StartsLine(absl::string_view text, size_t at) {
  static const RE2 kBullet(R"(^\W*(\d+[.:)]\s+)?(gfx000\W+)?$)", RE2::Latin1);
  return Has(LineBefore(text, at), kBullet);
}

bool TellsOfFailure(absl::string_view text) {
  static const RE2 kFailure(
      R"((?i)error|fail|unsupported|n[o']t support|cannot|can't|could ?n|)"
      R"(unable|unreadable|missing|invalid|no compatible|no such|not found)",
      RE2::Latin1);
  return Has(text, kFailure);
}

std::vector<ArchMention> Occurrences(absl::string_view text) {
  static const RE2 kNumbers(
      R"((?i)gfx major/minor/stepping: ((\d+)/(\d+)/(\d+)))", RE2::Latin1);
  std::vector<ArchMention> found;
  absl::string_view rest = text;
  while (std::optional<Target> target = ConsumeTarget(rest)) {
    const size_t end = text.size() - rest.size();
    size_t begin = end - 1;
    while (!absl::StartsWithIgnoreCase(text.substr(begin), "gfx")) --begin;
    found.push_back({*std::move(target), begin, end});
    if (found.size() > kMaxSightings) return found;
  }
  re2::StringPiece unread(text.data(), text.size());
  re2::StringPiece all;
  std::array<std::string, 3> parts;
  while (found.size() <= kMaxSightings &&
         RE2::FindAndConsume(&unread, kNumbers, &all, parts.data(), &parts[1],
                             &parts[2])) {
    const auto processor = Processor::FromOverride(absl::StrJoin(parts, "."));
    if (!processor.ok()) continue;
    const size_t begin = all.data() - text.data();
    found.push_back({Target(*processor), begin, begin + all.size()});
  }
  std::ranges::sort(found, {}, &ArchMention::begin);
  return found;
}

// Empty if the arch is a word by itself.
std::optional<ArchRole> RoleInWord(absl::string_view text,
                                   const ArchMention& arch) {
  static const RE2 kBundled(
      R"((?i)(hip(v\d)?-|openmp-|code object \w+ is |entry (\w+ )?)amdgcn\S*$)",
      RE2::Latin1);
  static const RE2 kChosen(R"((?i)(\bco: |targets?[= ])amdgcn\S*$)",
                           RE2::Latin1);
  static const RE2 kIsa("(?i)amdhsa-+$", RE2::Latin1);
  static const RE2 kJoinedBefore(R"((\w[-_.]|[/\\])$)", RE2::Latin1);
  static const RE2 kJoinedAfter(R"((?i)^([-.]\w|_[^r]|[/\\]))", RE2::Latin1);
  static const RE2 kKernelFile(
      R"((?i)tensile|kernels\.so|\.(u?[kf]?db|hsaco|co|dat)\b)", RE2::Latin1);
  static const RE2 kListing("(?i)list of|available", RE2::Latin1);
  static const RE2 kWrapped(
      R"((?i)((not|to) (load|read|open)( \S+)?|database file:) *\n\s*\S*$)",
      RE2::Latin1);
  constexpr char kEdges[] = " \t\"'()[]{},;=|";
  const absl::string_view before = LineBefore(text, arch.begin);
  const absl::string_view head = AfterLast(before, kEdges);
  const absl::string_view tail = BeforeFirst(LineAfter(text, arch.end), kEdges);
  if (Has(head, kIsa)) {
    if (Has(before, kBundled)) return ArchRole::kInstalled;
    return Has(before, kChosen) ? ArchRole::kBuild : ArchRole::kDevice;
  }
  if (!Has(head, kJoinedBefore) && !Has(tail, kJoinedAfter)) return {};
  if (tail.find_first_of("/\\") != absl::string_view::npos ||
      !Has(absl::StrCat(AfterLast(head, "/\\"), tail), kKernelFile)) {
    return ArchRole::kBuild;
  }
  // A terminal may have wrapped the error before the file's name.
  if (Has(Last(text.substr(0, arch.begin), kReach), kWrapped)) {
    return ArchRole::kDevice;
  }
  // A library asks for the kernels of the device that it runs on.
  return TellsOfFailure(before) && !Has(before, kListing)
             ? ArchRole::kDevice
             : ArchRole::kInstalled;
}

// Whether `next` goes on with the list that runs from `first` to `last`.
bool Continues(absl::string_view text, const ArchMention& first,
               const ArchMention& last, const ArchMention& next) {
  static const RE2 kGap(R"((?i)^\W*((and|or|\d+[.:)]|gfx000)\W+)?$)",
                        RE2::Latin1);
  static const RE2 kOpen(R"(^["']?[,;])", RE2::Latin1);
  if (next.begin < last.end || next.begin - last.end > kReach) return false;
  const absl::string_view gap = text.substr(last.end, next.begin - last.end);
  return Has(gap, kGap) && (!absl::StrContains(gap, '\n') || Has(gap, kOpen) ||
                            StartsLine(text, first.begin));
}

// The words that introduce what is at `at`, from the line above if need be.
absl::string_view LabelOf(absl::string_view text, size_t at) {
  absl::string_view before = Last(text.substr(0, at), kReach);
  while (!before.empty() && !absl::ascii_isalpha(before.back())) {
    before.remove_suffix(1);
  }
  return Last(AfterLast(before, "\n"), 60);
}

// Empty if the label is not one of code.
std::optional<ArchRole> RoleOfCode(absl::string_view label) {
  static const RE2 kSetting(
      R"((?i)((?-i:-D[A-Z_]+)|_targets|amdgpu[_-]target|_architectures|)"
      R"((rocm|gpu|hip)_arch(s|_list)|rocm_arch|override\w*( \w+){0,3}|)"
      R"(--[\w-]*(arch|target|gfx)[\w-]*| -a|-mcpu|)"
      R"((compil|build|built)\w* (\w+ ){0,2}(for|with)( \w+)?|)"
      // Advice, and what a program makes do with.
      R"(requires?|expected|only( on| for)?|(fall|default)\w* (back )?to|)"
      R"(such as|e\.g|example|instead of|\btry)$)",
      RE2::Latin1);
  static const RE2 kInstalled(
      R"((?i)(targets|types|arch[ _]?(list|flags)|archs|architectures|)"
      R"(\b(supported|supports|available)[\w ]{0,30})$)",
      RE2::Latin1);
  static const RE2 kDenied(
      R"((?i)(not|n't|\bno) (\w+ )?(support|avail)|available (dev|gpu|agent))",
      RE2::Latin1);
  static const RE2 kOfCode("(?i)(targets|types)$", RE2::Latin1);
  if (Has(label, kSetting)) return ArchRole::kBuild;
  if (Has(label, kInstalled) && (Has(label, kOfCode) || !Has(label, kDenied))) {
    return ArchRole::kInstalled;
  }
  return std::nullopt;
}

// Of an arch that stands alone in a line.
Strength StrengthOf(absl::string_view text, const ArchMention& arch) {
  static const RE2 kClaim(
      R"((?i)(arch\w*|gpu|device|target|name|version|detected|isa|gfx\w*)$)",
      RE2::Latin1);
  if (TellsOfFailure(LineBefore(text, arch.begin)) ||
      TellsOfFailure(LineAfter(text, arch.end))) {
    return Strength::kStated;
  }
  return Has(LabelOf(text, arch.begin), kClaim) ? Strength::kClaimed
                                                : Strength::kPassing;
}

void JudgeList(absl::string_view text, absl::Span<ArchMention> list) {
  static const RE2 kRuntimeLabel(
      R"((?i)(gpu_type|\bcompute|\bgfx|gfx_target|gcnarch\w*|agent|stepping|)"
      R"(\bradv|radeonsi|\bdevice( name)?|\bgpu)$)",
      RE2::Latin1);
  static const RE2 kOfDevices(
      R"((?i)(agents( detected)?|devices|gpus|(detected|found)( \w+){0,3}|)"
      R"(enumerator|(amdgpu|[^-]offload|^offload)-arch(\.exe)?|gfx)$)",
      RE2::Latin1);
  static const RE2 kPunctuated(R"(["';\[])", RE2::Latin1);
  static const RE2 kWordless(R"(^\W*$)", RE2::Latin1);
  const ArchMention& first = list.front();
  const absl::string_view label = LabelOf(text, first.begin);
  std::set<Processor> kinds;
  for (const ArchMention& arch : list) {
    if (!arch.target.processor().generic()) {
      kinds.insert(arch.target.processor());
    }
  }
  // As rocm_agent_enumerator prints them, or as people type them.
  const bool bare =
      StartsLine(text, first.begin) &&
      Has(LineAfter(text, list.back().end), kWordless) &&
      !Has(text.substr(first.begin, list.back().end - first.begin),
           kPunctuated);
  const bool of_runtime = list.size() == 1 && Has(label, kRuntimeLabel);
  std::optional<ArchRole> code = RoleOfCode(label);
  if (of_runtime && code == ArchRole::kInstalled) code.reset();
  const bool roster = bare || (list.size() > 1 && Has(label, kOfDevices));
  if (!code && kinds.size() > kMaxKindsOfGpu) code = ArchRole::kInstalled;
  if (!code && kinds.size() > 1 && !roster) code = ArchRole::kBuild;

  size_t index = 0;
  for (ArchMention& arch : list) {
    arch.role = code.value_or(ArchRole::kDevice);
    if (code || arch.target.processor().generic()) continue;
    if (roster) {
      arch.seat = {absl::StrCat("archs ", first.begin), index++};
    } else if (!of_runtime) {
      arch.strength = StrengthOf(text, arch);
    }
  }
}

// HIP lists its devices, each with "[Found]" or "[Not Found]", for every file
// that lacks code for one.
void SeatHipDevices(absl::string_view text, std::vector<ArchMention>& archs) {
  static const RE2 kVerdict(R"((?i)^ - \[(not )?found\])", RE2::Latin1);
  const ArchMention* last = nullptr;
  for (ArchMention& arch : archs) {
    if (!Has(LineAfter(text, arch.end), kVerdict)) {
      last = nullptr;
      continue;
    }
    arch.seat = {absl::StrCat("archs ", arch.begin), 0, /*runtime=*/true};
    if (last != nullptr && last->seat && arch.begin - last->end < kReach &&
        !absl::StrContains(text.substr(last->end, arch.begin - last->end),
                           "Devices:")) {
      arch.seat = {last->seat->roster, last->seat->index + 1, /*runtime=*/true};
    }
    last = &arch;
  }
}

}  // namespace

std::vector<ArchMention> FindArchs(absl::string_view text) {
  std::vector<ArchMention> archs = Occurrences(text);
  for (size_t begin = 0, end = 1; begin < archs.size(); begin = end++) {
    if (const std::optional<ArchRole> role = RoleInWord(text, archs[begin])) {
      archs[begin].role = *role;
      continue;
    }
    while (end < archs.size() && !RoleInWord(text, archs[end]) &&
           Continues(text, archs[begin], archs[end - 1], archs[end])) {
      ++end;
    }
    JudgeList(text, absl::MakeSpan(archs).subspan(begin, end - begin));
  }
  SeatHipDevices(text, archs);
  for (ArchMention& arch : archs) {
    if (arch.role == ArchRole::kDevice && arch.target.processor().generic()) {
      arch.role = ArchRole::kBuild;
    }
  }
  return archs;
}

}  // namespace gfxdepot::gpu
