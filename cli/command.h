// What a sub-command of `gfxdepot` is made of. Only command_line.cc includes
// CLI11, which is slow to compile.

#ifndef GFXDEPOT_CLI_COMMAND_H_
#define GFXDEPOT_CLI_COMMAND_H_

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "cli/output.h"

namespace gfxdepot::cli {

inline constexpr char kProgramSummary[] =
    "Gets the right ROCm libraries onto every AMD GPU host, and proves that "
    "they work there.";

enum class ExitCode {
  kDone = 0,
  kFailure = 1,
  kUsage = 2,
  kNothingFits = 3,
  kValidationFailed = 4,
  kUnreachable = 5,
  kNotPermitted = 6,
  kBadArtifact = 7,
};

// One option, or a positional argument if its name has no leading dash.
struct Flag {
  // A bool is a switch, a vector may repeat, a duration reads "90s" or "7d".
  using Target = std::variant<bool*, int64_t*, std::string*,
                              std::vector<std::string>*, absl::Duration*>;

  // By its `value_name`. A "~" at the start of a path is the home folder.
  bool IsPath() const;

  std::string name;
  // What it holds beforehand is the default.
  Target target;
  std::string help;
  // What the help calls the value: "DIR".
  std::string value_name;
  // The environment variable that supplies it when it is not given.
  std::string variable;
  bool required = false;
  std::vector<std::string> choices = {};
  // For a positional list: the words after "--" reach it exactly as they are.
  bool verbatim = false;
};

class Flags {
 public:
  using Reader = std::function<absl::Status(const std::vector<Flag>&)>;

  explicit Flags(Reader reader, std::vector<std::string> words = {})
      : reader_(std::move(reader)), words_(std::move(words)) {}

  Flag& Add(std::string name, Flag::Target target, std::string help,
            std::string value_name = "", std::string variable = "");
  Flag& Require(std::string name, Flag::Target target, std::string help,
                std::string value_name = "");
  Flag& AddChoice(std::string name, std::string* target, std::string help,
                  std::vector<std::string> choices);

  // Adds --json and --config, and fills in every target.
  absl::Status Parse();

  // The whole command line.
  const std::vector<std::string>& words() const { return words_; }
  bool json() const { return json_; }
  const std::string& config_file() const { return config_file_; }

 private:
  Reader reader_;
  std::vector<std::string> words_;
  std::vector<Flag> all_;
  bool json_ = false;
  std::string config_file_;
};

// Rounded up, since 0 stands for no limit or for the default.
inline int64_t WholeSeconds(absl::Duration duration) {
  return absl::ToInt64Seconds(absl::Ceil(duration, absl::Seconds(1)));
}

struct Command {
  // "sync", or "token create" for one of a group.
  std::string name;
  std::string summary;
  // Adds its flags and parses them before it does anything else. An error is
  // printed, and its code decides the exit code (base/status.h).
  absl::StatusOr<ExitCode> (*run)(Flags& flags, Output& output);
};

// Shows `look` the command's flags, with their defaults, and runs nothing.
void DescribeFlags(const Command& command,
                   const std::function<void(const Flag&)>& look);

std::vector<Command>& RegisteredCommands();

// A constant of this type, in the commands' own file, adds them to the program.
struct Registration {
  Registration(std::initializer_list<Command> commands);
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_COMMAND_H_
