#include <string>
#include <vector>

#include "agent/root/environment.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/root_flags.h"
#include "os/this_process.h"

namespace gfxdepot::cli {
namespace {

class ExecCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    root_.Declare(flags);
    flags.push_back({.name = "program",
                     .target = &words_,
                     .help = "After --, the program and its arguments",
                     .value_name = "WORD",
                     .required = true,
                     .verbatim = true});
  }

  absl::StatusOr<ExitCode> Run(Output& /*output*/) override {
    ASSIGN_OR_RETURN(const agent::Variables ours, root_.Variables());
    const agent::Variables inherited = ChangedEnvironment({});
    return ReplaceProcess(
        words_, agent::ChangesFor(agent::WithinVisibleDevices(ours, inherited),
                                  inherited));
  }

 private:
  RootFlags root_;
  std::vector<std::string> words_;
};

const Registration<ExecCommand> kExec(
    "exec", "Run a program with the installed libraries");

}  // namespace
}  // namespace gfxdepot::cli
