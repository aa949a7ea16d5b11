// From the way in which the program was started to a command. Each system has
// one source for it.

#ifndef GFXDEPOT_CLI_LAUNCH_H_
#define GFXDEPOT_CLI_LAUNCH_H_

#include <string>
#include <vector>

#include "cli/command.h"

namespace gfxdepot::cli {

// The first of `words` is the program's own name.
ExitCode Launch(const std::vector<std::string>& words);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_LAUNCH_H_
