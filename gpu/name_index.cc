#include "gpu/name_index.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"

namespace gfxdepot::gpu {
namespace {

// Far more than any name has.
constexpr size_t kMaxNameWords = 12;

// Marks a word that followed the one before it with no space: the S of 6700S.
constexpr char kJoined = '\'';

using Words = std::vector<std::string>;

// Runs of letters and runs of digits, in lower case.
Words Split(absl::string_view text) {
  static const RE2 kTrademark(R"(\((tm|r)\))", RE2::Latin1);
  static const RE2 kRun("([^a-z0-9]*)([a-z]+|[0-9]+)", RE2::Latin1);
  // Before a card's name, these codenames are a board maker's brands.
  static const RE2 kBrand(R"((?:strix|phoenix)[ -]((?:radeon )?rx))",
                          RE2::Latin1);
  std::string lower = absl::AsciiStrToLower(text);
  RE2::GlobalReplace(&lower, kBrand, R"(\1)");
  RE2::GlobalReplace(&lower, kTrademark, " ");
  Words words;
  re2::StringPiece rest(lower);
  std::string gap;
  std::string word;
  while (RE2::Consume(&rest, kRun, &gap, &word)) {
    // Shops write 12G for 12GB.
    if (word == "g" && gap.empty() && !words.empty() &&
        words.back().size() <= 2) {
      word = "gb";
    }
    if (gap.empty() && !words.empty()) word.insert(0, 1, kJoined);
    if (word != "tm") words.push_back(word);
  }
  return words;
}

absl::string_view Plain(absl::string_view word) {
  return word.substr(word.front() == kJoined ? 1 : 0);
}

std::string Phrase(absl::Span<const std::string> words) {
  return absl::StrJoin(words, " ", [](std::string* out, const auto& word) {
    absl::StrAppend(out, Plain(word));
  });
}

bool IsNumber(absl::string_view word) {
  return absl::ascii_isdigit(word.back());
}

bool IsOneOf(absl::string_view word,
             std::initializer_list<absl::string_view> list) {
  return std::ranges::find(list, Plain(word)) != list.end();
}

// Whether `next` makes the name that ends in `last` a different one.
bool ChangesModel(absl::string_view last, absl::string_view next) {
  if (next.front() == kJoined) return true;
  if (last == "vega") return IsNumber(next) && next.size() <= 2;
  return IsNumber(last) && last.size() >= 3 &&
         IsOneOf(next, {"xt", "xtx", "gre", "m", "s"});
}

// Whether `previous` puts the number after it in a series of its own.
bool NamesSeries(absl::string_view previous) {
  // The 9 of R9.
  if (previous.front() == kJoined) {
    return previous.size() == 2 && IsNumber(previous);
  }
  return IsOneOf(previous, {"hd", "rx", "pro", "firepro", "mobility", "gt",
                            "gtx", "rtx", "m", "e", "r", "w", "v", "fx"});
}

// Writes out the CPUs that people name by their model alone: "7840HS",
// "R7 8700G", "HX 370", "395 AI Max+".
void SpellOutCpus(std::string& phrase) {
  static const RE2 kNoRyzen(
      R"(\b(ryzen|athlon|epyc|intel|core|xeon|celeron|pentium|hd|fx|)"
      R"([ia] '\d+)\b)");
  static const RE2 kMax(
      R"(\b(?:ryzen )?(?:(?:ai )?'?max(?: plus| pro)* '?([34][89]\d)|)"
      R"(([34][89]\d) (?:ryzen )?(?:ai )?max)\b)");
  static const RE2 kMobile(R"(\b(?:r '\d )?(\d{4} '(?:u|h[sx]?|g[et]?))\b)");
  static const RE2 kAi(
      R"(\b(?:ai(?: '?\d)?(?: '?hx?)?|hx)(?: pro)? '?([34]\d[05])\b)");
  static const RE2 kHandheld(R"(\bz '[12] (?:extreme|go)\b)");
  if (RE2::GlobalReplace(&phrase, kMax, R"(ryzen ai max \1\2)") > 0 ||
      RE2::PartialMatch(phrase, kNoRyzen)) {
    return;
  }
  RE2::GlobalReplace(&phrase, kMobile, R"(ryzen \1)");
  RE2::GlobalReplace(&phrase, kAi, R"(ryzen ai \1)");
  RE2::GlobalReplace(&phrase, kHandheld, R"(ryzen \0)");
}

}  // namespace

void NameIndex::Add(absl::string_view name, const ProcessorSet& processors) {
  Words all = Split(name);
  absl::Span<const std::string> words(all);
  // What precedes the series says nothing: "AMD Radeon RX 9080" is "RX 9080".
  while (words.size() > 2 && std::ranges::any_of(words, IsNumber) &&
         IsOneOf(words[0], {"amd", "radeon", "instinct", "ai"}) &&
         IsOneOf(words[1], {"radeon", "instinct", "ai", "rx", "pro", "mi"})) {
    words.remove_prefix(1);
  }
  if (words.empty()) return;
  phrases_[Phrase(words)] = {.processors = processors, .whole = true};

  const size_t model = std::ranges::find_if(words, IsNumber) - words.begin();
  if (model == 0 || model == words.size() || words[model].size() < 3) return;
  for (size_t end = model + 1; end <= words.size(); ++end) {
    // "RX 7900" stands for all the cards whose names begin so.
    if (IsOneOf(words[0], {"rx", "mi"})) {
      AddShortForm(Phrase(words.first(end)), processors, /*bare=*/false);
    }
    if (!IsOneOf(words[0], {"rx", "pro", "radeon"})) continue;
    // A number alone may be a CPU's, so it needs letters or "Radeon".
    const std::string rest = Phrase(words.subspan(1, end - 1));
    if (end > 2) {
      AddShortForm(rest, processors, /*bare=*/true);
    } else if (words[0] == "rx") {
      AddShortForm("radeon " + rest, processors, /*bare=*/true);
    }
  }
}

void NameIndex::AddShortForm(const std::string& phrase,
                             const ProcessorSet& processors, bool bare) {
  Meaning& meaning = phrases_[phrase];
  if (meaning.whole) return;
  meaning.processors.insert(processors.begin(), processors.end());
  meaning.bare = bare;
}

void NameIndex::AddCpu(absl::string_view pattern,
                       const ProcessorSet& processors) {
  cpus_.emplace_back(std::make_shared<RE2>(std::string(pattern)), processors);
}

// Removes each CPU's model from `phrase`, lest it be taken for a card's.
std::vector<ProcessorSet> NameIndex::TakeCpus(std::string& phrase) const {
  static const RE2 kModel(
      R"(\b((?:ryzen|athlon|epyc)(?: '?(?:ai|max|pro|embedded|threadripper|)"
      R"(gold|silver|hx?|[rv]|\d\b))*)"
      R"((?: z '\d(?: extreme| go| a)?| '?\d{3,4}(?: '[a-z]+)?)?)\b)");
  static const RE2 kNoise("'| pro");
  SpellOutCpus(phrase);
  std::vector<ProcessorSet> found;
  re2::StringPiece rest(phrase);
  // Such a name is given to CPUs with graphics and without.
  if (absl::StrContains(phrase, "core processor")) rest = "";
  std::string model;
  while (RE2::FindAndConsume(&rest, kModel, &model)) {
    RE2::GlobalReplace(&model, kNoise, "");
    const auto rule = std::ranges::find_if(cpus_, [&](const auto& cpu) {
      return RE2::FullMatch(model, *cpu.first);
    });
    if (rule != cpus_.end() && !rule->second.empty()) {
      found.push_back(rule->second);
    }
  }
  RE2::GlobalReplace(&phrase, kModel, "cpu");
  return found;
}

std::vector<ProcessorSet> NameIndex::Mentions(absl::string_view text) const {
  // These series had the same numbers before: "HD 7500M/7600M".
  static const RE2 kOldSeries(R"(\b(hd '?\d{4}|firegl|rv '\d{3})\b)");
  std::string phrase = absl::StrJoin(Split(text), " ");
  const bool old_series = RE2::PartialMatch(phrase, kOldSeries);
  std::vector<ProcessorSet> found = TakeCpus(phrase);
  const Words all = absl::StrSplit(phrase, ' ', absl::SkipEmpty());
  const absl::Span<const std::string> words(all);
  for (size_t start = 0; start < words.size(); ++start) {
    if (words[start].front() == kJoined) continue;
    for (size_t end = std::min(words.size(), start + kMaxNameWords);
         end > start; --end) {
      const auto entry =
          phrases_.find(Phrase(words.subspan(start, end - start)));
      if (entry == phrases_.end()) continue;
      const Meaning& meaning = entry->second;
      if (end < words.size() && ChangesModel(words[end - 1], words[end])) break;
      if (meaning.bare &&
          (old_series || (start > 0 && NamesSeries(words[start - 1])))) {
        break;
      }
      if (!meaning.processors.empty()) found.push_back(meaning.processors);
      start = end - 1;
      break;
    }
  }
  return found;
}

}  // namespace gfxdepot::gpu
