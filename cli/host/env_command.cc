#include <string>

#include "absl/strings/str_split.h"
#include "agent/host/advice.h"
#include "agent/root/cdi.h"
#include "agent/root/environment.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/use_flags.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> PrintCdi(const UseFlags& use,
                                  const Variables& inherited,
                                  const Output& output) {
  if (output.json()) {
    return absl::InvalidArgumentError(
        "--format cdi prints JSON itself; leave out --json");
  }
  ASSIGN_OR_RETURN(const agent::Trees trees, use.Trees(inherited));
  ASSIGN_OR_RETURN(const std::string spec,
                   agent::CdiSpecOf(trees.root, trees.installs));
  for (const absl::string_view line :
       absl::StrSplit(spec, '\n', absl::SkipEmpty())) {
    output.Line(line);
  }
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> Env(Flags& flags, Output& output) {
  std::string format = agent::kAdvice.shell;
  UseFlags use(flags);
  flags.AddChoice("--format", &format,
                  "Commands for a shell, an environment file, a device for "
                  "containers, or what a modulefile reads",
                  {"sh", "fish", "powershell", "cmd", "systemd", "docker",
                   "cdi", "module"});
  RETURN_IF_ERROR(flags.Parse());
  Variables inherited = ChangedEnvironment({});
  // A file is for a process that will not inherit this one's search paths, or
  // its share of the GPUs.
  if (format == "systemd" || format == "docker" || format == "cdi") {
    std::erase_if(inherited, [](const auto& variable) {
      return agent::IsSearchPath(variable.first) ||
             variable.first.ends_with("_VISIBLE_DEVICES");
    });
  }
  if (format == "cdi") return PrintCdi(use, inherited, output);
  ASSIGN_OR_RETURN(const Variables ours, use.VariablesFor(inherited));
  for (const std::string& line :
       agent::FormatVariables(ours, inherited, format)) {
    output.Line(line);
  }
  v1::EnvironmentReport report;
  for (const auto& [name, value] : ours) {
    if (!value.empty()) (*report.mutable_environment())[name] = value;
  }
  for (const std::string& name : agent::StaleVariables(ours, inherited)) {
    report.add_unset(name);
  }
  output.Answer(report);
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"env", "Print the variables under which programs use the libraries", Env}};

}  // namespace
}  // namespace gfxdepot::cli
