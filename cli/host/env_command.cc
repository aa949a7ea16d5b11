#include <string>
#include <utility>

#include "agent/host/advice.h"
#include "agent/root/environment.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/root_flags.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> Env(Flags& flags, Output& output) {
  std::string format = agent::kAdvice.shell;
  RootFlags root(flags);
  flags.AddChoice("--format", &format,
                  "Commands for a shell, or an environment file",
                  {"sh", "fish", "powershell", "cmd", "systemd", "docker"});
  RETURN_IF_ERROR(flags.Parse());
  gfxdepot::Variables inherited = ChangedEnvironment({});
  // A file is for a process that will not inherit this one's library path, or
  // its share of the GPUs.
  if (format == "systemd" || format == "docker") {
    std::erase_if(inherited, [](const auto& variable) {
      return variable.first == agent::kLibraryPath ||
             variable.first.ends_with("_VISIBLE_DEVICES");
    });
  }
  ASSIGN_OR_RETURN(gfxdepot::Variables ours, root.Variables(inherited));
  ours = agent::WithinVisibleDevices(std::move(ours), inherited);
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
