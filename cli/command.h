// What a sub-command of `gfxdepot` is made of. Only command_line.cc includes
// CLI11, which is slow to compile.

#ifndef GFXDEPOT_CLI_COMMAND_H_
#define GFXDEPOT_CLI_COMMAND_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/output.h"

namespace gfxdepot::cli {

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

  std::string name;
  // What it holds beforehand is the default.
  Target target;
  std::string help;
  // What the help calls the value: "DIR".
  std::string value_name = {};
  bool required = false;
  std::vector<std::string> choices = {};
  // The environment variable that supplies it when it is not given.
  std::string variable = {};
  // For a positional list: the words after "--" reach it exactly as they are.
  bool verbatim = false;
};

// A positional argument that must be given.
inline Flag Argument(std::string name, Flag::Target target, std::string help) {
  return {std::move(name), target, std::move(help), "", /*required=*/true};
}

using Flags = std::vector<Flag>;

class Command {
 public:
  virtual ~Command() = default;

  // Adds the command's flags, bound to its own members. --json and --config
  // are added to every command.
  virtual void Declare(Flags& flags) = 0;

  // An error is printed, and its code decides the exit code (base/status.h).
  virtual absl::StatusOr<ExitCode> Run(Output& output) = 0;
};

struct CommandInfo {
  // "sync", or "token create" for one of a group.
  std::string name;
  std::string summary;
  std::function<std::unique_ptr<Command>()> create;
};

std::vector<CommandInfo>& RegisteredCommands();

// A constant of this type, in the command's own file, adds it to the program.
template <typename T>
struct Registration {
  Registration(std::string name, std::string summary) {
    RegisteredCommands().push_back({std::move(name), std::move(summary),
                                    [] { return std::make_unique<T>(); }});
  }
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_COMMAND_H_
