#include "cli/command.h"

namespace gfxdepot::cli {

std::vector<CommandInfo>& RegisteredCommands() {
  static auto& commands = *new std::vector<CommandInfo>;
  return commands;
}

}  // namespace gfxdepot::cli
