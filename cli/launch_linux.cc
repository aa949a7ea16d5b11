#include "cli/command_line.h"
#include "cli/launch.h"

namespace gfxdepot::cli {

ExitCode Launch(const std::vector<std::string>& words) {
  return RunCommandLine(words);
}

}  // namespace gfxdepot::cli
