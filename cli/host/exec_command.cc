#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/root/environment.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/use_flags.h"
#include "os/this_process.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> Exec(Flags& flags, Output& /*output*/) {
  std::vector<std::string> words;
  UseFlags use(flags);
  flags
      .Require("program", &words, "After --, the program and its arguments",
               "WORD")
      .verbatim = true;
  RETURN_IF_ERROR(flags.Parse());
  const Variables inherited = ChangedEnvironment({});
  ASSIGN_OR_RETURN(const Variables ours, use.VariablesFor(inherited));
  for (const Path& file : agent::LibrariesThatWin(words[0], ours)) {
    Output::Note(absl::StrCat(
        "The program takes ", file.string(),
        ", as that lies beside it. `gfxdepot sync --into` replaces it there."));
  }
  return ReplaceProcess(words, agent::ChangesFor(ours, inherited));
}

const Registration kCommands = {
    {"exec", "Run a program with the installed libraries", Exec}};

}  // namespace
}  // namespace gfxdepot::cli
