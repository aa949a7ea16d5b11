#include <string>

#include "agent/root/environment.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/root_flags.h"

namespace gfxdepot::cli {
namespace {

class EnvCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    root_.Declare(flags);
    flags.push_back({.name = "--format",
                     .target = &format_,
                     .help = "Commands for a shell, or an environment file",
                     .choices = {"sh", "fish", "systemd", "docker"}});
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    ASSIGN_OR_RETURN(const agent::Variables ours, root_.Variables());
    const agent::Variables inherited = ChangedEnvironment({});
    for (const std::string& line :
         agent::FormatVariables(ours, inherited, format_)) {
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

 private:
  RootFlags root_;
  std::string format_ = "sh";
};

const Registration<EnvCommand> kEnv(
    "env", "Print the variables under which programs use the libraries");

}  // namespace
}  // namespace gfxdepot::cli
