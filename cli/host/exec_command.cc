#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "agent/root/environment.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/root_flags.h"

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
    for (const auto& [name, value] : agent::ChangesFor(
             agent::WithinVisibleDevices(ours, inherited), inherited)) {
      if (value) {
        setenv(name.c_str(), value->c_str(), /*overwrite=*/1);
      } else {
        unsetenv(name.c_str());
      }
    }
    std::vector<char*> arguments;
    arguments.reserve(words_.size() + 1);
    for (std::string& word : words_) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    execvp(arguments[0], arguments.data());
    return ErrnoError("cannot run " + words_[0]);
  }

 private:
  RootFlags root_;
  std::vector<std::string> words_;
};

const Registration<ExecCommand> kExec(
    "exec", "Run a program with the installed libraries");

}  // namespace
}  // namespace gfxdepot::cli
