#include <unistd.h>

#include <cstdio>
#include <iostream>

#include "os/terminal.h"

namespace gfxdepot {

bool CanAsk() { return isatty(STDIN_FILENO) != 0; }

std::string Ask(absl::string_view question) {
  std::fflush(stdout);
  std::cerr << question << std::flush;
  std::string answer;
  std::getline(std::cin, answer);
  return answer;
}

}  // namespace gfxdepot
