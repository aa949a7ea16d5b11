#include <clocale>

#include "cli/command_line.h"

int main(int argc, char** argv) {
  // Without UTF-8 here, libarchive drops names that are not ASCII.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  return static_cast<int>(gfxdepot::cli::RunCommandLine(argc, argv));
}
