// write_reference PREFIX: writes the manual pages and the shell completions
// under PREFIX/share, from what the commands declare.

#include <algorithm>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "base/release.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "os/file.h"

namespace gfxdepot::cli {
namespace {

struct Option {
  // "-n" and "--dry-run", or the name of a positional argument.
  std::vector<std::string> names;
  // Empty for a switch.
  std::string value_name;
  bool positional;
  bool repeats;
  // Its target is not to be used.
  Flag flag;
  std::string default_value;
};

struct Entry {
  std::string summary;
  std::vector<Option> options;
};

// By name: "sync", "token create".
using Entries = std::map<std::string, Entry>;

struct DefaultValue {
  std::string operator()(const std::string* text) const { return *text; }
  std::string operator()(const int64_t* number) const {
    return *number == 0 ? "" : absl::StrCat(*number);
  }
  std::string operator()(const absl::Duration* time) const {
    return *time <= absl::ZeroDuration() ? "" : absl::FormatDuration(*time);
  }
  std::string operator()(const void* /*switch_or_list*/) const { return ""; }
};

Option OptionOf(const Flag& flag) {
  const bool positional = !flag.name.starts_with("-");
  std::string value_name = flag.value_name;
  if (value_name.empty() && !std::holds_alternative<bool*>(flag.target)) {
    value_name = absl::AsciiStrToUpper(
        flag.name.substr(flag.name.find_last_of('-') + 1));
  }
  return {absl::StrSplit(flag.name, ','),
          value_name,
          positional,
          std::holds_alternative<std::vector<std::string>*>(flag.target),
          flag,
          std::visit(DefaultValue(), flag.target)};
}

Entries ReadCommands() {
  Entries entries;
  for (const Command& command : RegisteredCommands()) {
    Entry& entry = entries[command.name] = {command.summary, {}};
    DescribeFlags(command, [&](const Flag& flag) {
      entry.options.push_back(OptionOf(flag));
    });
  }
  return entries;
}

// Manual pages.

std::string Roff(absl::string_view text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"},
                                            {"-", "\\-"},
                                            {"'", "\\(aq"},
                                            {"`", "\\(ga"},
                                            {"\n", " "}});
}

std::string PageName(const std::string& command) {
  return "gfxdepot-" + absl::StrReplaceAll(command, {{" ", "-"}});
}

std::string PageHead(const std::string& page, absl::string_view summary) {
  return absl::Substitute(
      ".TH $0 1 \"\" \"gfxdepot $1\"\n.nh\n.ad l\n.SH NAME\n$2 \\- $3\n",
      absl::AsciiStrToUpper(page), ReleaseVersion(), page, Roff(summary));
}

std::string Paragraph(const Option& option) {
  const Flag& flag = option.flag;
  std::string text = ".TP\n";
  if (!option.positional) {
    text += "\\fB" + Roff(absl::StrJoin(option.names, ", ")) + "\\fR ";
  }
  absl::StrAppend(&text, "\\fI", Roff(option.value_name), "\\fR\n",
                  Roff(flag.help), ".\n");
  const auto add = [&](const char* label, const std::string& value) {
    if (!value.empty()) text += Roff(label + value) + ".\n";
  };
  add("One of: ", absl::StrJoin(flag.choices, ", "));
  add("Default: ", option.default_value);
  add("Environment: ", flag.variable);
  return text;
}

std::string CommandPage(const std::string& name, const Entry& entry) {
  std::string synopsis = "[OPTION]...";
  std::string paragraphs;
  for (const Option& option : entry.options) {
    paragraphs += Paragraph(option);
    if (!option.positional && !option.flag.required) continue;
    const std::string words =
        (option.positional ? "" : option.names.back() + " ") +
        option.value_name;
    absl::StrAppend(&synopsis, " ",
                    option.flag.required ? words : "[" + words + "]",
                    option.repeats ? "..." : "");
  }
  return absl::StrCat(PageHead(PageName(name), entry.summary),
                      ".SH SYNOPSIS\n.B gfxdepot ", name, "\n", Roff(synopsis),
                      "\n.SH OPTIONS\n", paragraphs,
                      ".SH SEE ALSO\n.BR gfxdepot (1)\n");
}

constexpr char kMainPageEnd[] = R"(.SH FILES
.TP
.IR ~/.config/gfxdepot/gfxdepot.conf ", or else " /etc/gfxdepot/gfxdepot.conf
Lines of
.IR "option " = " value" ,
for options that are not given.
Those under a heading such as [sync] are for that command alone.
.SH EXIT STATUS
.IP 0
Done.
.IP 1
Another failure.
.IP 2
Wrong usage.
.IP 3
Nothing fits any device, or no device could be identified.
.IP 4
Validation failed, or could not run.
.IP 5
The server is unreachable.
.IP 6
Not permitted.
.IP 7
The artifact is damaged, incomplete or over a limit.
.SH SEE ALSO
The manual, in share/doc/gfxdepot of the installation.
)";

std::string MainPage(const Entries& entries) {
  std::string page = absl::StrCat(
      PageHead("gfxdepot", "ROCm libraries for AMD GPU hosts"),
      ".SH SYNOPSIS\n.B gfxdepot\nCOMMAND [OPTION]...\n.SH DESCRIPTION\n",
      kProgramSummary, "\n.SH COMMANDS\n");
  for (const auto& [name, entry] : entries) {
    absl::StrAppend(&page, ".TP\n.BR ", PageName(name), " (1)\n",
                    Roff(entry.summary), ".\n");
  }
  return page + kMainPageEnd;
}

// Completions.

// For "" the first words of commands, and for "token" its second words.
std::map<std::string, std::set<std::string>> NextWords(const Entries& entries) {
  std::map<std::string, std::set<std::string>> next;
  for (const auto& [name, entry] : entries) {
    const std::pair<std::string, std::string> words = absl::StrSplit(name, ' ');
    next[""].insert(words.first);
    if (!words.second.empty()) next[words.first].insert(words.second);
  }
  return next;
}

// Each arm of a `case` on "the words so far".
std::string CaseArms(const Entries& entries) {
  std::string arms;
  const auto add = [&](const std::string& pattern, const auto& words) {
    absl::StrAppend(&arms, "    ", pattern, ") offer='",
                    absl::StrJoin(words, " "), "' ;;\n");
  };
  for (const auto& [before, words] : NextWords(entries)) {
    add("'" + (before.empty() ? "" : before + " ") + "'", words);
  }
  for (const auto& [name, entry] : entries) {
    std::vector<std::string> names = {"--help"};
    for (const Option& option : entry.options) {
      if (option.positional) continue;
      names.push_back(option.names.back());
      if (option.value_name.empty()) continue;
      add("'" + name + "'*' " + names.back() + " '", option.flag.choices);
    }
    absl::StrAppend(&arms, "    '", name, " '*) flags='",
                    absl::StrJoin(names, " "), "' ;;\n");
  }
  return arms;
}

// Where they have nothing to offer, both complete file names.
constexpr char kBash[] = R"sh(# Completion of gfxdepot's commands and options.
_gfxdepot() {
  local word=$${COMP_WORDS[COMP_CWORD]} before='' offer='' flags='' i
  for ((i = 1; i < COMP_CWORD; i++)); do before+="$${COMP_WORDS[i]} "; done
  case $$before in
$0  esac
  [[ $$word == -* ]] && offer=$$flags
  mapfile -t COMPREPLY < <(compgen -W "$$offer" -- "$$word")
}
complete -o default -F _gfxdepot gfxdepot
)sh";

constexpr char kZsh[] = R"sh(#compdef gfxdepot
local before='' offer='' flags='' i
for ((i = 2; i < CURRENT; i++)); do before+="$${words[i]} "; done
case $$before in
$0esac
[[ $$PREFIX == -* ]] && offer=$$flags
if [[ -n $$offer ]]; then compadd -- $${=offer}; else _files; fi
)sh";

std::string FishCompletions(const Entries& entries) {
  std::string script = R"(function __gfxdepot_words_match
    string match -qr -- $argv[1] (string join ' ' -- (commandline -opc)[2..] '' | string collect -N)
end
)";
  const auto add = [&](const std::string& pattern, const std::string& rest) {
    absl::StrAppend(&script, "complete -c gfxdepot -n ",
                    FishWord("__gfxdepot_words_match " + FishWord(pattern)),
                    rest, "\n");
  };
  for (const auto& [before, words] : NextWords(entries)) {
    for (const std::string& word : words) {
      const auto entry =
          entries.find(absl::StrCat(before, before.empty() ? "" : " ", word));
      add("^" + before + " ?$",
          " -f -a " + word + " -d " +
              FishWord(entry == entries.end() ? "" : entry->second.summary));
    }
  }
  for (const auto& [name, entry] : entries) {
    for (const Option& option : entry.options) {
      if (option.positional) continue;
      const std::string choices = absl::StrJoin(option.flag.choices, " ");
      add("^" + name + " ",
          absl::StrCat(" -l ", option.names.back().substr(2),
                       option.value_name.empty() ? "" : " -r",
                       choices.empty() ? "" : " -f -a " + FishWord(choices),
                       " -d ", FishWord(option.flag.help)));
    }
  }
  return script;
}

absl::Status WriteReference(const Path& share) {
  const Entries entries = ReadCommands();
  const std::string arms = CaseArms(entries);
  std::map<Path, std::string> files = {
      {"man/man1/gfxdepot.1", MainPage(entries)},
      {"bash-completion/completions/gfxdepot", absl::Substitute(kBash, arms)},
      {"zsh/site-functions/_gfxdepot", absl::Substitute(kZsh, arms)},
      {"fish/vendor_completions.d/gfxdepot.fish", FishCompletions(entries)}};
  for (const auto& [name, entry] : entries) {
    files["man/man1/" + PageName(name) + ".1"] = CommandPage(name, entry);
  }
  for (const auto& [path, text] : files) {
    RETURN_IF_ERROR(MakeFolders((share / path).parent_path()));
    RETURN_IF_ERROR(WriteFileDurably(share / path, text));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace gfxdepot::cli

int main(int count, char** words) {
  const absl::Status status =
      count == 2
          ? gfxdepot::cli::WriteReference(gfxdepot::Path(words[1]) / "share")
          : absl::InvalidArgumentError("usage: write_reference PREFIX");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
