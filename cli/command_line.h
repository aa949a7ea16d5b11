#ifndef GFXDEPOT_CLI_COMMAND_LINE_H_
#define GFXDEPOT_CLI_COMMAND_LINE_H_

#include <string>
#include <vector>

#include "cli/command.h"

namespace gfxdepot::cli {

// Parses the words after the program's own name, and runs the registered
// command that they name.
ExitCode RunCommandLine(const std::vector<std::string>& words);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_COMMAND_LINE_H_
