#include "cli/config_file.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace gfxdepot::cli {
namespace {

using Names = std::set<std::string>;

bool IsQuote(char sign) { return absl::StrContains("\"'`", sign); }

// Splits at each of `separators` that is not in quotes. A quote opens only at
// the start of a word, so an apostrophe is a letter.
absl::StatusOr<std::vector<absl::string_view>> SplitOutsideQuotes(
    absl::string_view text, absl::string_view separators, bool once = false) {
  std::vector<absl::string_view> parts;
  size_t start = 0;
  for (size_t at = 0; at < text.size() && (!once || parts.empty()); ++at) {
    if (IsQuote(text[at]) &&
        (at == 0 || absl::StrContains("=[, \t", text[at - 1]))) {
      at = text.find(text[at], at + 1);
      if (at == absl::string_view::npos) {
        return absl::InvalidArgumentError("a quote is not closed");
      }
      if (at + 1 < text.size() &&
          !absl::StrContains("=],#. \t", text[at + 1])) {
        return absl::InvalidArgumentError(
            "a value goes on after its closing quote; put a value that holds "
            "\" in single quotes");
      }
    } else if (absl::StrContains(separators, text[at])) {
      parts.push_back(text.substr(start, at - start));
      start = at + 1;
    }
  }
  parts.push_back(text.substr(start));
  for (absl::string_view& part : parts) part = absl::StripAsciiWhitespace(part);
  return parts;
}

absl::StatusOr<absl::string_view> WithoutComment(absl::string_view line) {
  if (absl::StartsWith(absl::StripAsciiWhitespace(line), ";")) return "";
  ASSIGN_OR_RETURN(const auto parts,
                   SplitOutsideQuotes(line, "#", /*once=*/true));
  return parts[0];
}

std::string Unquoted(absl::string_view word) {
  const bool quoted =
      word.size() > 1 && IsQuote(word.front()) && word.back() == word.front();
  return std::string(quoted ? word.substr(1, word.size() - 2) : word);
}

// A list is "[a, b]", "a, b" or "a b". For any other flag the last two are one
// value.
absl::StatusOr<std::vector<std::string>> ValuesOf(
    const std::string& key, std::optional<absl::string_view> given,
    FlagKind kind) {
  if (!given && kind == FlagKind::kSwitch) return {{"true"}};
  absl::string_view text = given.value_or("");
  const bool in_brackets =
      text.size() > 1 && text[0] == '[' && text.back() == ']';
  if (in_brackets) {
    text = absl::StripAsciiWhitespace(text.substr(1, text.size() - 2));
    absl::ConsumeSuffix(&text, ",");
  }
  ASSIGN_OR_RETURN(auto words, SplitOutsideQuotes(text, ","));
  if (words.size() == 1 && !in_brackets && !text.empty()) {
    ASSIGN_OR_RETURN(words, SplitOutsideQuotes(text, " \t"));
    std::erase(words, "");
  }
  if (kind != FlagKind::kList && words.size() > 1) {
    if (in_brackets || IsQuote(text[0])) {
      return absl::InvalidArgumentError(key + " takes one value");
    }
    words = {text};
  }
  std::vector<std::string> values;
  for (const absl::string_view word : words) {
    if (absl::StripAsciiWhitespace(values.emplace_back(Unquoted(word)))
            .empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          key, words.size() > 1 ? " has an empty item" : " is empty",
          "; give it a value, or leave it out"));
    }
  }
  return values;
}

// "[token create]" and "[token.create]" are for that command. "[token]" and
// "[create]" are for each one with that word.
absl::StatusOr<Names> CommandsOf(absl::string_view section,
                                 const AllFlags& commands) {
  const std::string name =
      absl::StrReplaceAll(absl::AsciiStrToLower(section), {{".", " "}});
  if (commands.contains(name)) return Names{name};
  Names names;
  for (const auto& [command, flags] : commands) {
    if (name == "default" || absl::StartsWith(command, name + " ") ||
        absl::EndsWith(command, " " + name)) {
      names.insert(command);
    }
  }
  if (!names.empty()) return names;
  return absl::InvalidArgumentError(absl::StrCat(
      "[", section,
      "] is not a command; name a section exactly like one, as in [upload] or "
      "[token create], and put what is for all commands before the first"));
}

class Reader {
 public:
  Reader(const std::string& command, const AllFlags& commands)
      : command_(command), commands_(commands) {}

  // `line` has no comment, and is not blank.
  absl::Status Read(int number, absl::string_view line) {
    static const RE2 kSection(R"(\[\[(.*)\]\]|\[(.*)\])");
    std::string doubled;
    std::string single;
    if (RE2::FullMatch({line.data(), line.size()}, kSection, &doubled,
                       &single)) {
      section_ = doubled + single;
      return CommandsOf(section_, commands_).status();
    }
    const size_t equals = line.find('=');
    std::string key =
        Unquoted(absl::StripAsciiWhitespace(line.substr(0, equals)));
    std::string section = section_;
    if (absl::StrContains(key, ':')) {
      return absl::InvalidArgumentError("write a setting as NAME = VALUE");
    }
    // "upload.channel" is "channel" under [upload].
    if (const size_t dot = key.rfind('.'); dot != std::string::npos) {
      section = absl::StrCat(IsForAll(section) ? "" : section + ".",
                             key.substr(0, dot));
      key.erase(0, dot + 1);
    }
    std::optional<absl::string_view> value;
    if (equals != absl::string_view::npos) {
      value = absl::StripAsciiWhitespace(line.substr(equals + 1));
    }
    return Add(number, section, key, value);
  }

  std::vector<Setting> TakeSettings() { return std::move(settings_); }

 private:
  static bool IsForAll(absl::string_view section) {
    return absl::EqualsIgnoreCase(section, "default");
  }

  absl::Status Add(int number, const std::string& section,
                   const std::string& key,
                   std::optional<absl::string_view> value) {
    const std::string flag =
        absl::StrReplaceAll("--" + absl::AsciiStrToLower(key), {{"_", "-"}});
    if (flag == "--config") {
      return absl::InvalidArgumentError("a config file cannot name another");
    }
    ASSIGN_OR_RETURN(const Names names, CommandsOf(section, commands_));
    bool has_effect = false;
    for (const std::string& name : names) {
      const CommandFlags& flags = commands_.at(name);
      has_effect |= flags.absent && !IsForAll(section);
      const auto kind = flags.kinds.find(flag);
      if (kind == flags.kinds.end()) continue;
      // Of two commands, one may take a list where the other takes a value.
      auto values = ValuesOf(key, value, kind->second);
      if (!values.ok() && name != command_ && names.size() > 1 &&
          ValuesOf(key, value, FlagKind::kList).ok()) {
        has_effect = true;
        continue;
      }
      RETURN_IF_ERROR(values.status());
      has_effect = true;
      if (name == command_) {
        settings_.push_back({number, flag, *std::move(values)});
      }
    }
    if (has_effect) return absl::OkStatus();
    if (IsForAll(section)) {
      return absl::InvalidArgumentError(
          absl::StrCat("\"", key,
                       "\" is not a setting; settings are named like flags, as "
                       "in: token-file = PATH"));
    }
    return absl::InvalidArgumentError(absl::StrCat(
        "\"", key, "\" is not a setting of [", section, "]; see `gfxdepot ",
        *names.begin(), " --help`, or move it to its command's section"));
  }

  const std::string& command_;
  const AllFlags& commands_;
  std::string section_ = "default";
  std::vector<Setting> settings_;
};

// Takes the next line, and those over which its list goes on.
absl::StatusOr<std::string> TakeLine(
    const std::vector<absl::string_view>& lines, size_t& next) {
  static const RE2 kOpenList(R"([^=]*=\s*\[(?:[^\]"']|"[^"]*"|'[^']*')*)");
  std::string line;
  do {
    if (next == lines.size()) {
      return absl::InvalidArgumentError("a list is not closed with ]");
    }
    ASSIGN_OR_RETURN(const auto part, WithoutComment(lines[next++]));
    absl::StrAppend(&line, part);
  } while (RE2::FullMatch(line, kOpenList));
  return line;
}

}  // namespace

absl::StatusOr<std::vector<Setting>> SettingsFor(const std::string& command,
                                                 absl::string_view text,
                                                 const AllFlags& commands) {
  const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
  Reader reader(command, commands);
  for (size_t next = 0; next < lines.size();) {
    const int number = static_cast<int>(next) + 1;
    const absl::StatusOr<std::string> line = TakeLine(lines, next);
    if (line.ok() && line->empty()) continue;
    RETURN_IF_ERROR(
        Annotate(line.ok() ? reader.Read(number, *line) : line.status(),
                 absl::StrCat("line ", number)));
  }
  return reader.TakeSettings();
}

}  // namespace gfxdepot::cli
