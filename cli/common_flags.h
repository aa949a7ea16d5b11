// What the program says of itself, and the flags that every command has.

#ifndef GFXDEPOT_CLI_COMMON_FLAGS_H_
#define GFXDEPOT_CLI_COMMON_FLAGS_H_

#include <string>

#include "cli/command.h"

namespace gfxdepot::cli {

inline constexpr char kProgramSummary[] =
    "Gets the right ROCm libraries onto every AMD GPU host, and proves that "
    "they work there.";

struct CommonFlags {
  void Declare(Flags& flags) {
    flags.push_back({"--json", &json, "Print one JSON message"});
    flags.push_back({.name = "--config",
                     .target = &config_file,
                     .help = "Read flags that are not given from this file",
                     .value_name = "FILE",
                     .variable = "GFXDEPOT_CONFIG"});
  }

  bool json = false;
  std::string config_file;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_COMMON_FLAGS_H_
