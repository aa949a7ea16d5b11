// Debian's builds of ROCm 6.4 and 7.2, on their own HIP and a simulated driver.
// `./dev test --real` downloads them and runs this.

#include <string>
#include <vector>

#include "proto/sync.pb.h"
#include "proto/validation.pb.h"
#include "testing/packs/library_writer.h"
#include "testing/simulation/simulated_host.h"
#include "tests/harness/program.h"
#include "tests/harness/test_server.h"
#include "tests/simulated/real_system.h"

namespace gfxdepot::tests {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class RealLibrariesTest : public RealSystemTest {
 protected:
  // All its code loads. Nothing executes the kernel that it then launches, so
  // the result is wrong and is kept out.
  void ExpectALaunch(const Path& archive, const std::string& processor,
                     const std::string& step, const std::string& kernel,
                     int least_code_files) {
    const auto host = simulation::SimulatedHost::Create({processor}).value();
    const ProcessResult run =
        Run(host, {"sync", "--root", root_, "--from", archive});
    EXPECT_THAT(run, ExitsWith(4));
    const auto report = OutputOf<v1::SyncReport>(run);
    ASSERT_EQ(report.results_size(), 1) << run.output;
    const v1::ValidationResult& result = report.results(0);
    EXPECT_EQ(result.outcome(), v1::OUTCOME_WRONG_RESULT) << run.output;
    EXPECT_THAT(result.evidence(), StartsWith(step));
    EXPECT_GE(result.loaded_code_file_count(), least_code_files);
    EXPECT_EQ(result.computed_code_file_count(), 0);
    EXPECT_THAT(result.loaded_files(), Contains(StartsWith(root_.string())));
    EXPECT_THAT(host.LaunchedKernels(), Contains(HasSubstr(kernel)));
    EXPECT_FALSE(Exists(root_ / result.library() / "current"));
  }

  void ExpectThinnedBundlesLoad(int hip_major) {
    const auto host = simulation::SimulatedHost::Create({"gfx1100"}).value();
    for (const int version : {2, 3}) {
      const Path upload = folder_.path() / "upload";
      ASSERT_OK(fixtures::WriteLibrary(
          upload, {.targets = {"gfx90a", "gfx1030", "gfx1100"},
                   .hip_major = hip_major,
                   .bundles = 2,
                   .compressed_version = version}));
      EXPECT_THAT(Run(host, {"sync", "--root", root_, "--from", upload}),
                  ExitsWith(0, "OUTCOME_PASSED"));
      EXPECT_THAT(
          RunProcess(Gfxdepot({"inspect", root_ / "demo/current"}))->output,
          Not(HasSubstr("gfx1030")));
    }
  }

  const Path root_ = folder_.path() / "root";
};

class Rocm6Test : public RealLibrariesTest {
 protected:
  void SetUp() override { Use("GFXDEPOT_DEBIAN_UNSTABLE"); }
};

class Rocm7Test : public RealLibrariesTest {
 protected:
  void SetUp() override { Use("GFXDEPOT_DEBIAN_EXPERIMENTAL"); }
};

TEST_F(Rocm6Test, ACutOfRocblasLaunchesItsTensileKernel) {
  ExpectALaunch(system_ / "rocblas.deb", "gfx1030", "sgemm NN", "Cijk_", 50);
}

TEST_F(Rocm6Test, ACutOfHipblasltLaunchesItsTensileKernel) {
  ExpectALaunch(system_ / "hipblaslt.deb", "gfx1100", "matmul", "Cijk_", 30);
}

TEST_F(Rocm6Test, ThinnedBundlesLoad) { ExpectThinnedBundlesLoad(6); }

TEST_F(Rocm7Test, ThinnedBundlesLoad) { ExpectThinnedBundlesLoad(7); }

TEST_F(Rocm7Test, ACutOfRocblasLaunchesItsTensileKernel) {
  ExpectALaunch(system_ / "rocblas.deb", "gfx1100", "sgemm NN", "Cijk_", 50);
}

// Its bundles are compressed.
TEST_F(Rocm7Test, ACompactRocblasLaunchesItsTensileKernel) {
  const Path layer = folder_.path() / "layer.tar";
  const ProcessResult fetched =
      RunProcess(Gfxdepot({"fetch", "--from", system_ / "rocblas.deb",
                           "--device", "gfx1100", "--output", layer, "--json"}),
                 absl::Minutes(15))
          .value();
  ASSERT_THAT(fetched, ExitsWith(0, R"("notes": [])"));
  ExpectALaunch(layer, "gfx1100", "sgemm NN", "Cijk_", 50);
}

TEST_F(Rocm7Test, ACutOfRocrandLaunchesItsKernel) {
  ExpectALaunch(system_ / "rocrand.deb", "gfx1100", "philox", "philox", 1);
}

TEST_F(Rocm7Test, ACutOfHipblasltLaunchesItsTensileKernelInEitherLayout) {
  const Path cut = folder_.path() / "cut";
  ASSERT_THAT(RunProcess(Gfxdepot({"fetch", "--from", system_ / "hipblaslt.deb",
                                   "--device", "gfx1100", "--output", cut}))
                  .value(),
              ExitsWith(0));
  ExpectALaunch(cut, "gfx1100", "matmul", "Cijk_", 30);

  const Path kernels = cut / "usr/lib/x86_64-linux-gnu/hipblaslt/library";
  const std::vector<std::string> names = ListFolder(kernels).value();
  ASSERT_OK(MakeFolders(kernels / "gfx1100"));
  for (const std::string& name : names) {
    std::filesystem::rename(kernels / name, kernels / "gfx1100" / name);
  }
  ExpectALaunch(cut, "gfx1100", "matmul", "Cijk_", 30);
}

// Debian 12's own HIP asks for one, which this C library refuses by default.
TEST_F(Rocm7Test, AHipThatNeedsAnExecutableStackIsValidated) {
  const Path only_libc = folder_.path() / "libc";
  ASSERT_OK(MakeFolders(only_libc));
  for (const char* name : {"libc.so.6", "libm.so.6"}) {
    ASSERT_OK(MakeLink((Libraries() / name).string(), only_libc / name));
  }
  const auto host = simulation::SimulatedHost::Create({"gfx1030"}).value();
  const ProcessResult run =
      Run(host, {"validate"}, {{"LD_LIBRARY_PATH", only_libc}});
  ASSERT_THAT(run, ExitsWith(0));
  EXPECT_THAT(OutputOf<v1::ValidationReport>(run).results(0).notes(),
              ElementsAre(HasSubstr("GLIBC_TUNABLES")));
}

// hipBLASLt has gfx1103, but rocBLAS has not, and an override holds for both.
TEST_F(Rocm6Test, A780MGetsBothCutForOneSubstitute) {
  const TestServer server = TestServer::Start().value();
  for (const char* package : {"rocblas.deb", "hipblaslt.deb"}) {
    ASSERT_THAT(server.Run({"upload", system_ / package}), ExitsWith(0));
  }
  const auto host = simulation::SimulatedHost::Create({"gfx1103"}).value();
  const ProcessResult run = Run(
      host, {"sync", "--root", root_, "--no-validate"}, server.environment());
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
