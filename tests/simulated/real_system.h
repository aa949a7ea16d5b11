// gfxdepot on one of Debian's newer systems, which `./dev test --real` unpacks.

#ifndef GFXDEPOT_TESTS_SIMULATED_REAL_SYSTEM_H_
#define GFXDEPOT_TESTS_SIMULATED_REAL_SYSTEM_H_

#include <cstdlib>
#include <string>

#include "testing/simulation/simulated_host.h"
#include "tests/harness/program.h"

namespace gfxdepot::tests {

class RealSystemTest : public ::testing::Test {
 protected:
  void Use(const char* variable) {
    const char* system = std::getenv(variable);
    ASSERT_NE(system, nullptr) << "run ./dev test --real";
    system_ = system;
    for (const char* program : {"cli/gfxdepot", "cli/gfxdepot-gpucheck"}) {
      Adopt(program);
    }
  }

  // That system's libraries need its C library, so the copy of a program gets
  // its loader.
  Path Adopt(const Path& program) const {
    Path copy = folder_.path() / program.filename();
    std::filesystem::copy_file(program, copy);
    EXPECT_THAT(RunProcess({{"patchelf", "--set-interpreter",
                             Libraries() / "ld-linux-x86-64.so.2", copy}})
                    .value(),
                ExitsWith(0));
    return copy;
  }

  Path Libraries() const { return system_ / "usr/lib/x86_64-linux-gnu"; }

  ProcessResult Run(const simulation::SimulatedHost& host, Arguments words,
                    EnvironmentChanges environment = {}) const {
    environment.merge(EnvironmentChanges(host.environment()));
    environment.emplace("LD_LIBRARY_PATH", Libraries());
    words.insert(words.end(), {"--sysfs-root", host.sysfs_root(), "--json"});
    ProcessOptions options = Gfxdepot(words, environment);
    options.arguments[0] = folder_.path() / "gfxdepot";
    return RunProcess(options).value();
  }

  TempFolder folder_ = simulation::SharedTempFolder();
  Path system_;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_SIMULATED_REAL_SYSTEM_H_
