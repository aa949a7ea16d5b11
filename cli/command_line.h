#ifndef GFXDEPOT_CLI_COMMAND_LINE_H_
#define GFXDEPOT_CLI_COMMAND_LINE_H_

#include "cli/command.h"

namespace gfxdepot::cli {

// Parses the arguments and runs the registered command that they name.
ExitCode RunCommandLine(int argc, const char* const* argv);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_COMMAND_LINE_H_
