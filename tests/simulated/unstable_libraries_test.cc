// Debian unstable's rocBLAS and hipBLASLt, on its HIP and a simulated driver.
// `./dev test --real` downloads them and runs this.

#include <cstdlib>
#include <string>
#include <vector>

#include "proto/sync.pb.h"
#include "testing/simulation/simulated_host.h"
#include "tests/harness/program.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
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
      std::filesystem::copy_file("cli/" + name, copy);
      ASSERT_THAT(RunProcess({{"patchelf", "--set-interpreter",
                               Libraries() / "ld-linux-x86-64.so.2", copy}})
                      .value(),
                  ExitsWith(0));
    }
  }

  Path Libraries() const { return system_ / "usr/lib/x86_64-linux-gnu"; }

  ProcessResult Sync(const simulation::SimulatedHost& host, Arguments flags,
                     EnvironmentChanges environment = {}) const {
    environment.merge(EnvironmentChanges(host.environment()));
    environment["LD_LIBRARY_PATH"] = Libraries();
    flags.insert(flags.begin(), {"sync", "--root", root_, "--sysfs-root",
                                 host.sysfs_root(), "--json"});
    ProcessOptions sync = Gfxdepot(flags, environment);
    sync.arguments[0] = folder_.path() / "gfxdepot";
    return RunProcess(sync).value();
  }

  // Nothing executes the kernel, so the result is wrong and is kept out.
  void ExpectItsTensileKernelIsLaunched(const std::string& library,
                                        const std::string& processor,
                                        const std::string& step) {
    const auto host = simulation::SimulatedHost::Create({processor}).value();
    const ProcessResult run = Sync(
        host,
        {"--from", system_ / (library + ".deb"), "--check-timeout", "10m"});
    EXPECT_THAT(run, ExitsWith(4));
    const auto report = OutputOf<v1::SyncReport>(run);
    ASSERT_EQ(report.results_size(), 1) << run.output;
    const v1::ValidationResult& result = report.results(0);
    EXPECT_EQ(result.outcome(), v1::OUTCOME_WRONG_RESULT);
    EXPECT_THAT(result.evidence(), StartsWith(step));
    EXPECT_THAT(result.loaded_files(),
                Contains(AllOf(StartsWith(root_.string()),
                               HasSubstr("/TensileLibrary_"))));
    EXPECT_THAT(host.LaunchedKernels(), Contains(StartsWith("Cijk_")));
    EXPECT_FALSE(Exists(root_ / library / "current"));
  }

  TempFolder folder_ = simulation::SharedTempFolder();
  const Path root_ = folder_.path() / "root";
  Path system_;
};

TEST_F(UnstableLibrariesTest, ACutOfRocblasLaunchesItsTensileKernel) {
  ExpectItsTensileKernelIsLaunched("rocblas", "gfx1030", "sgemm NN");
}

TEST_F(UnstableLibrariesTest, ACutOfHipblasltLaunchesItsTensileKernel) {
  ExpectItsTensileKernelIsLaunched("hipblaslt", "gfx1100", "matmul");
}

// hipBLASLt has gfx1103, but rocBLAS has not, and an override holds for both.
TEST_F(UnstableLibrariesTest, A780MGetsBothCutForOneSubstitute) {
  const TestServer server = TestServer::Start().value();
  for (const char* package : {"rocblas.deb", "hipblaslt.deb"}) {
    ASSERT_THAT(server.Run({"upload", system_ / package}), ExitsWith(0));
  }
  const auto host = simulation::SimulatedHost::Create({"gfx1103"}).value();
  const ProcessResult run = Sync(host, {"--no-validate"}, server.environment());
  ASSERT_THAT(run, ExitsWith(0));
  EXPECT_EQ(OutputOf<v1::SyncReport>(run).environment().at(
                "HSA_OVERRIDE_GFX_VERSION"),
            "11.0.2");
  for (const char* library : {"rocblas", "hipblaslt"}) {
    std::vector<std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             root_ / library / "current")) {
      files.push_back(entry.path().filename());
    }
    EXPECT_THAT(files, Contains(HasSubstr("gfx1102"))) << library;
    EXPECT_THAT(files, Not(Contains(HasSubstr("gfx1103")))) << library;
  }
}

}  // namespace
}  // namespace gfxdepot::tests
