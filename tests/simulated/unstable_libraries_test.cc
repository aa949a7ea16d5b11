// Debian unstable's rocBLAS and hipBLASLt, on its HIP and a simulated driver.
// `./dev test --real` downloads them and runs this.

#include <cstdlib>
#include <string>

#include "proto/sync.pb.h"
#include "testing/simulation/simulated_host.h"
#include "tests/harness/program.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class UnstableLibrariesTest : public ::testing::Test {
 protected:
  // Those libraries need unstable's C library, so both programs get its loader.
  void SetUp() override {
    const char* system = std::getenv("GFXDEPOT_DEBIAN_UNSTABLE");
    ASSERT_NE(system, nullptr) << "run ./dev test --real";
    system_ = system;
    for (const std::string name : {"gfxdepot", "gfxdepot-gpucheck"}) {
      const Path copy = folder_.path() / name;
      ASSERT_OK(WriteFileDurably(copy, ReadFile("cli/" + name).value(), 0755));
      ASSERT_THAT(RunProcess({{"patchelf", "--set-interpreter",
                               Libraries() / "ld-linux-x86-64.so.2", copy}})
                      .value(),
                  ExitsWith(0));
    }
  }

  Path Libraries() const { return system_ / "usr/lib/x86_64-linux-gnu"; }

  // Nothing executes the kernel, so the result is wrong and is kept out.
  void ExpectItsTensileKernelIsLaunched(const std::string& library,
                                        const std::string& processor,
                                        const std::string& step) {
    const auto host = simulation::SimulatedHost::Create({processor}).value();
    const Path root = folder_.path() / "root";
    EnvironmentChanges environment = host.environment();
    environment["LD_LIBRARY_PATH"] = Libraries();
    ProcessOptions sync = Gfxdepot(
        {"sync", "--from", system_ / (library + ".deb"), "--root", root,
         "--sysfs-root", host.sysfs_root(), "--check-timeout", "10m", "--json"},
        environment);
    sync.arguments[0] = folder_.path() / "gfxdepot";
    const ProcessResult run = RunProcess(sync).value();
    EXPECT_THAT(run, ExitsWith(4));
    const auto report = OutputOf<v1::SyncReport>(run);
    ASSERT_EQ(report.results_size(), 1) << run.output;
    const v1::ValidationResult& result = report.results(0);
    EXPECT_EQ(result.outcome(), v1::OUTCOME_WRONG_RESULT);
    EXPECT_THAT(result.evidence(), StartsWith(step));
    EXPECT_THAT(result.loaded_files(),
                Contains(AllOf(StartsWith(root.native()),
                               HasSubstr("/TensileLibrary_"))));
    EXPECT_THAT(host.LaunchedKernels(), Contains(StartsWith("Cijk_")));
    EXPECT_FALSE(Exists(root / library / "current"));
  }

  TempFolder folder_ = TempFolder::Create().value();
  Path system_;
};

TEST_F(UnstableLibrariesTest, ACutOfRocblasLaunchesItsTensileKernel) {
  ExpectItsTensileKernelIsLaunched("rocblas", "gfx1030", "sgemm NN");
}

TEST_F(UnstableLibrariesTest, ACutOfHipblasltLaunchesItsTensileKernel) {
  ExpectItsTensileKernelIsLaunched("hipblaslt", "gfx1100", "matmul");
}

}  // namespace
}  // namespace gfxdepot::tests
