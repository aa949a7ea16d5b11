#include "agent/program/script.h"

#include <re2/re2.h>

#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace gfxdepot::agent {
namespace {

using Words = std::vector<std::string>;

bool IsAssignment(const std::string& word, std::string& name,
                  std::string& value) {
  static const RE2& form = *new RE2(R"((?s)([A-Za-z_]\w*)=(.*))");
  return RE2::FullMatch(word, form, &name, &value);
}

bool IsSpelledOut(const std::string& text) {
  return text.find_first_of("$`") == std::string::npos;
}

std::string Expanded(std::string line, const Path& folder,
                     const Variables& known) {
  static const RE2& own_folder = *new RE2(
      R"(\$\((?:cd )?"?(?:\$\()?dirname [^)]*\)(?:\)*"?\))?(?:"? && pwd\))?)");
  RE2::GlobalReplace(&line, own_folder, "${0%/*}");
  line = absl::StrReplaceAll(
      line, {{"${0%/*}", folder.string()}, {" ~/", " $HOME/"}});
  // Of two names that start alike, the longer comes first.
  for (const auto& [name, value] : std::views::reverse(known)) {
    absl::StrReplaceAll({{absl::StrCat("${", name, "}"), value},
                         {absl::StrCat("$", name), value}},
                        &line);
  }
  return line;
}

}  // namespace

Words Unquoted(absl::string_view text, bool splits) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char sign = text[i];
    if (splits && quote == 0 && absl::ascii_isspace(sign)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (sign == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote == 0 ? sign == '"' || sign == '\'' : sign == quote) {
      quote = quote == 0 ? sign : '\0';
    } else {
      words.back() += sign;
    }
  }
  return words;
}

Script ReadCommandLine(const Words& words) {
  Script script;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string program = Path(words[i]).filename();
    std::string name;
    std::string value;
    if (IsAssignment(words[i], name, value)) {
      if (IsSpelledOut(value)) script.variables[name] = value;
    } else if (RE2::FullMatch(program, "(ba|da|z)?sh") &&
               i + 2 < words.size() &&
               RE2::FullMatch(words[i + 1], R"(-\w*c)")) {
      Script inner = ReadScript(words[i + 2], {}, {});
      inner.variables.merge(script.variables);
      return inner;
    } else if (!RE2::FullMatch(program, "env|exec|nohup|(ba|da|z)?sh|-.*")) {
      script.command = words[i];
      break;
    }
  }
  return script;
}

Script ReadScript(absl::string_view text, const Path& folder, Variables known) {
  Script script;
  const std::string lines = absl::StrReplaceAll(text, {{"\r", ""},
                                                       {"\\\n", " "},
                                                       {"; ", "\n"},
                                                       {" && exec ", "\nexec "},
                                                       {" && /", "\n/"}});
  for (const absl::string_view line :
       absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    // What is indented may depend on a condition.
    if (absl::ascii_isspace(line[0]) || line[0] == '#') continue;
    Words words = Unquoted(Expanded(std::string(line), folder, known));
    const bool exports = !words.empty() && words[0] == "export";
    if (exports) words.erase(words.begin());
    Script step = ReadCommandLine(words);
    if (step.command.empty()) {
      for (const auto& [name, value] : step.variables) {
        known[name] = value;
        if (exports) script.variables[name] = value;
      }
    } else if (IsSpelledOut(step.command) &&
               (absl::StrContains(step.command, '/') || words[0] == "exec")) {
      script.command = step.command;
      for (const auto& [name, value] : step.variables) {
        script.variables[name] = value;
      }
    }
  }
  return script;
}

}  // namespace gfxdepot::agent
