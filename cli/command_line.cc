#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/release.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/config_file.h"
#include "cli/times.h"
#include "os/file.h"
#include "os/identity.h"
#include "os/lookup.h"
#include "os/machine.h"
#include "os/this_process.h"
#include "proto/failure.pb.h"

namespace gfxdepot::cli {
namespace {

using Words = std::vector<std::string>;

// Those of cli/server/.
constexpr std::array kServerCommands = {
    "serve", "backup", "migrate", "certificate create", "token reset-admin"};

ExitCode ExitCodeFor(const absl::Status& status) {
  if (ReasonOf(status) == "NOTHING_FITS") return ExitCode::kNothingFits;
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
      return ExitCode::kUsage;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDeadlineExceeded:
      return ExitCode::kUnreachable;
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnauthenticated:
      return ExitCode::kNotPermitted;
    case absl::StatusCode::kDataLoss:
    case absl::StatusCode::kOutOfRange:
      return ExitCode::kBadArtifact;
    default:
      return ExitCode::kFailure;
  }
}

absl::Duration ParseDuration(const std::string& flag, absl::string_view text) {
  if (const auto length = ParseLength(text)) return *length;
  throw CLI::ValidationError(flag, "give a time such as 90s, 12h or 30d");
}

CLI::Option* Bind(CLI::App& parser, const Flag& flag, bool* target) {
  return parser.add_flag(flag.name, *target, flag.help);
}

CLI::Option* Bind(CLI::App& parser, const Flag& flag,
                  std::vector<std::string>* target) {
  // "--device A B" must leave B to the positional arguments.
  return parser.add_option(flag.name, *target, flag.help)
      ->allow_extra_args(!absl::StartsWith(flag.name, "-"));
}

CLI::Option* Bind(CLI::App& parser, const Flag& flag, absl::Duration* target) {
  CLI::Option* option = parser.add_option_function<std::string>(
      flag.name,
      [name = flag.name, target](const std::string& text) {
        *target = ParseDuration(name, text);
      },
      flag.help);
  if (*target > absl::ZeroDuration()) {
    option->default_str(absl::FormatDuration(*target));
  }
  return option->type_name("TIME");
}

template <typename T>
CLI::Option* Bind(CLI::App& parser, const Flag& flag, T* target) {
  CLI::Option* option = parser.add_option(flag.name, *target, flag.help);
  return *target == T{} ? option : option->capture_default_str();
}

// As a shell does, which neither a config file nor "--root=~/libs" has seen.
std::string ExpandHome(std::string path) {
  if (!absl::StartsWith(path, "~")) return path;
  path = Path(path).string();
  const size_t end = std::min(path.find('/'), path.size());
  const Path home = HomeFolder(path.substr(1, end - 1));
  if (home.empty() && end == 1) {
    throw CLI::ValidationError("this user has no home folder for ~; set HOME");
  }
  return home.empty() ? path : home.string() + path.substr(end);
}

CLI::Option* AddFlag(CLI::App& parser, const Flag& flag) {
  CLI::Option* option = std::visit(
      [&](auto* target) { return Bind(parser, flag, target); }, flag.target);
  option->required(flag.required);
  if (!flag.value_name.empty()) option->type_name(flag.value_name);
  if (flag.IsPath()) option->transform(ExpandHome);
  if (!flag.choices.empty()) {
    option->transform(CLI::IsMember(flag.choices, CLI::ignore_case));
  }
  return option;
}

// The parser for "token create", beneath a new or known one for "token".
CLI::App* AddParser(CLI::App& program, const Command& info) {
  const std::vector<std::string> words = absl::StrSplit(info.name, ' ');
  if (words.size() == 1) return program.add_subcommand(words[0], info.summary);
  const auto known = program.get_subcommands(
      [&](const CLI::App* app) { return app->get_name() == words[0]; });
  CLI::App* group = known.empty() ? program.add_subcommand(words[0]) : known[0];
  // "pin" is a command itself, and so has a summary of its own.
  if (std::ranges::count(RegisteredCommands(), words[0], &Command::name) == 0) {
    group->require_subcommand(1);
    group->description(absl::StrCat(group->get_description(),
                                    known.empty() ? "" : " | ", words[1]));
  }
  return group->add_subcommand(words[1], info.summary);
}

Path DefaultConfigFile() {
  for (const Path& folder : SettingsFolders()) {
    Path file = folder / "gfxdepot/gfxdepot.conf";
    if (Exists(file)) return file;
  }
  return {};
}

AllFlags FlagsOfAllCommands() {
  AllFlags all;
  // One file may serve this program and one that is built without them.
  for (const char* name : kServerCommands) all[name].absent = true;
  for (const Command& command : RegisteredCommands()) {
    CommandFlags& flags = all[command.name] = {};
    DescribeFlags(command, [&](const Flag& flag) {
      FlagKind kind = FlagKind::kValue;
      if (std::holds_alternative<bool*>(flag.target)) kind = FlagKind::kSwitch;
      if (std::holds_alternative<std::vector<std::string>*>(flag.target)) {
        kind = FlagKind::kList;
      }
      for (const absl::string_view name : absl::StrSplit(flag.name, ',')) {
        flags.kinds.emplace(name, kind);
      }
    });
  }
  return all;
}

// Gives each option that is still unset its value from the config file.
absl::Status ApplyConfig(const Path& given, const Command& command,
                         CLI::App& parser) {
  const Path path = given.empty() ? DefaultConfigFile() : given;
  if (path.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string text, ReadSavedText(path, 1 << 20));
  if (text.empty()) return absl::OkStatus();
  const auto settings = SettingsFor(command.name, text, FlagsOfAllCommands());
  RETURN_IF_ERROR(Annotate(settings.status(), path.string()));
  // Lists add up; otherwise the later line, a section's, wins.
  std::map<CLI::Option*, int> last_lines;
  for (const Setting& setting : *settings) {
    CLI::Option* option = parser.get_option(setting.flag);
    if (!option->empty() && !last_lines.contains(option)) continue;
    last_lines[option] = setting.line;
    if (option->get_items_expected_max() <= 1) option->clear();
    option->add_result(setting.values);
  }
  for (const auto& [option, line] : last_lines) {
    try {
      option->run_callback();
    } catch (const CLI::Error& error) {
      return absl::InvalidArgumentError(
          absl::StrCat(path.string(), ": line ", line, ": ", error.what()));
    }
  }
  return absl::OkStatus();
}

// The variable that supplies each option. CLI11 hears of them only for its
// help, as it would read them in the machine's code page.
using OptionVariables = std::vector<std::pair<CLI::Option*, std::string>>;

// A script's unset variable must not switch off what its flag asks for.
absl::Status CheckNoValueIsEmpty(const CLI::App& parser) {
  for (const CLI::Option* option : parser.get_options()) {
    if (option->nonpositional() &&
        std::ranges::count(option->results(), "") > 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          option->get_name(), " is empty; give it a value, or leave it out"));
    }
  }
  return absl::OkStatus();
}

absl::Status ApplyVariables(const OptionVariables& variables) {
  for (const auto& [option, name] : variables) {
    const std::optional<std::string> value = GetVariable(name);
    if (!option->empty() || !value) continue;
    if (value->empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the variable ", name, " is empty; give it a value, or unset it"));
    }
    try {
      option->add_result(*value)->run_callback();
    } catch (const CLI::Error& error) {
      return absl::InvalidArgumentError(absl::StrCat(name, ": ", error.what()));
    }
  }
  return absl::OkStatus();
}

ExitCode Fail(const absl::Status& status, Output& output) {
  Output::Note(absl::StrCat("gfxdepot: ", status.message()));
  if (!output.answered()) {
    v1::Failure failure;
    failure.set_reason(ReasonOf(status));
    failure.set_message(ValidUtf8(status.message()));
    output.Answer(failure);
  }
  return ExitCodeFor(status);
}

// CLI11 takes a word such as "[ -f x ]" for a list, and splits it.
void RestoreWords(const std::vector<std::string>& arguments,
                  std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (arguments.end() - dashes > 1 && !words.empty() && words[0] == dashes[1]) {
    words.assign(dashes + 1, arguments.end());
  }
}

std::string VersionLine() {
  const std::string commit = ReleaseCommit();
  return absl::StrCat("gfxdepot ", ReleaseVersion(), " (",
                      commit.empty() ? "test build" : "commit " + commit, ")");
}

// Nothing if there is more to do than to show help or a mistake.
std::optional<ExitCode> Parse(CLI::App& program, const Words& words,
                              const OptionVariables& variables = {}) {
  try {
    program.parse(Words(words.rbegin(), words.rend() - 1));
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0 && program.get_subcommands().empty()) {
      Output::Note(absl::StrCat("gfxdepot: \"", words[1],
                                "\" is not a command; see `gfxdepot --help`"));
      return ExitCode::kUsage;
    }
    for (const auto& [option, name] : variables) option->envname(name);
    return program.exit(error) == 0 ? ExitCode::kDone : ExitCode::kUsage;
  }
}

ExitCode Run(const Command& command, CLI::App& parser, CLI::App& program,
             const Words& words) {
  std::optional<ExitCode> early_exit;
  Output output(/*json=*/false);
  Flags flags(
      [&](const std::vector<Flag>& all) {
        OptionVariables variables;
        for (const Flag& flag : all) {
          CLI::Option* option = AddFlag(parser, flag);
          if (!flag.variable.empty()) {
            variables.emplace_back(option, flag.variable);
          }
        }
        early_exit = Parse(program, words, variables);
        if (early_exit) return absl::CancelledError();
        for (const Flag& flag : all) {
          if (!flag.verbatim) continue;
          RestoreWords(words,
                       *std::get<std::vector<std::string>*>(flag.target));
        }
        absl::Status status = CheckNoValueIsEmpty(parser);
        if (status.ok()) status = ApplyVariables(variables);
        if (status.ok()) {
          status = ApplyConfig(flags.config_file(), command, parser);
        }
        output = Output(flags.json());
        return status;
      },
      words);
  const absl::StatusOr<ExitCode> result = command.run(flags, output);
  if (early_exit) return *early_exit;
  return result.ok() ? *result : Fail(result.status(), output);
}

}  // namespace

ExitCode RunCommandLine(const Words& words) {
  CLI::App program(kProgramSummary, "gfxdepot");
  program.set_version_flag("--version", VersionLine());
  program.require_subcommand(0, 1);
  program.allow_windows_style_options(false);
  std::ranges::sort(RegisteredCommands(), {}, &Command::name);
  const Command* named = nullptr;
  CLI::App* its_parser = nullptr;
  for (const Command& command : RegisteredCommands()) {
    CLI::App* parser = AddParser(program, command);
    const Words name = absl::StrSplit(command.name, ' ');
    // "pin list" comes after "pin", and so wins.
    if (name.size() < words.size() &&
        std::equal(name.begin(), name.end(), words.begin() + 1)) {
      named = &command;
      its_parser = parser;
    }
  }
  if (named != nullptr) return Run(*named, *its_parser, program, words);
  if (const auto early_exit = Parse(program, words)) return *early_exit;
  std::cerr << program.help();
  return ExitCode::kUsage;
}

}  // namespace gfxdepot::cli
