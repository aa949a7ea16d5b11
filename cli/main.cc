#include "cli/launch.h"
#include "os/this_process.h"

int main(int argc, char** argv) {
  return static_cast<int>(
      gfxdepot::cli::Launch(gfxdepot::StartProgram(argc, argv)));
}
