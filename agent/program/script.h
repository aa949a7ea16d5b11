// What a start script does, as far as its text shows without running it.

#ifndef GFXDEPOT_AGENT_PROGRAM_SCRIPT_H_
#define GFXDEPOT_AGENT_PROGRAM_SCRIPT_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "os/this_process.h"

namespace gfxdepot::agent {

// The words of a line, whose quotes may open anywhere in a word. With `splits`
// false, all is one word.
std::vector<std::string> Unquoted(absl::string_view text, bool splits = true);

struct Script {
  // The word that names the last command which it starts. Empty if none does.
  std::string command;
  // Those that it gives that command whatever happens, and spells out.
  Variables variables;
};

// For the words of one command, which may be `env` or a shell with -c.
Script ReadCommandLine(const std::vector<std::string>& words);

// For a shell's text. `known` are the variables that it may use; of "$0" only
// its folder is understood. Pure.
Script ReadScript(absl::string_view text, const Path& folder, Variables known);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_SCRIPT_H_
