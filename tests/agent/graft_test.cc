// `sync --into` never leaves a program worse off.

#include <string>

#include "absl/strings/str_cat.h"
#include "agent/host/loader.h"
#include "testing/background_process.h"
#include "testing/packs/library_writer.h"
#include "testing/packs/tensile_writer.h"
#include "tests/agent/program_fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class GraftTest : public ProgramFixture {
 protected:
  ProcessResult Into(const Path& from, Arguments more = {}) const {
    more.insert(more.begin(), {"sync", "--from", from, "--into", app_});
    return Run(more);
  }

  void ExpectRefused(const Path& from, const std::string& reason,
                     const Arguments& more = {"--no-validate"}) const {
    const Snapshot before = WholeSnapshotOf(app_);
    EXPECT_THAT(Into(from, more), ExitsWith(3, reason));
    EXPECT_EQ(WholeSnapshotOf(app_), before);
  }

  void ExpectRestored(const Snapshot& original) const {
    EXPECT_THAT(Run({"rollback", "--original", "--into", app_}), ExitsWith(0));
    EXPECT_EQ(SnapshotOf(app_), original);
  }

  // The test library's kernels, without it.
  Path KernelsFor(const Targets& targets) {
    return Pack({.release = 2, .processors = targets}) / "lib/rocblas";
  }

  const Path download_ = scratch_.path() / "download";
};

TEST_F(GraftTest, TheEngineDecidesBetweenNativeCodeAndAnOverride) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  PutEngine(app_ / "librocrand.so.1", {"gfx906"});
  PutEngine(app_ / "libggml-hip.so", {"gfx1030"});
  PutEngine(download_ / "librocrand.so.1", {"gfx1030", "gfx1031"});
  EXPECT_THAT(Into(download_, {"--no-validate"}), ExitsWith(0, "=10.3.0"));
}

TEST_F(GraftTest, ASwapThatWouldNotHelpIsRefusedWithTheReason) {
  PutBlas(app_, {"gfx900"});
  PutEngine(app_ / "libggml-hip.so", {"gfx900"});
  ExpectRefused(Pack({.release = 2}), "libggml-hip.so: it has no code");
  PutEngine(app_ / "libggml-hip.so", {"gfx1030"});
  Patch(app_ / "libggml-hip.so", {"--add-needed", "libabsent.so.1"});
  ExpectRefused(Pack({.release = 2}), "libabsent.so.1");
}

TEST_F(GraftTest, NoGpuAndNoLibraryThatWorksIsLost) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1030", "gfx906"}));
  PutBlas(app_, {"gfx906", "gfx1030"});
  ExpectRefused(Pack({.release = 2, .processors = {"gfx1030"}}), "lose gfx906");
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  ASSERT_OK(RemoveTree(app_));
  PutBlas(app_, {"gfx900"});
  PutEngine(app_ / "librocsolver.so.0", {"gfx900"});
  environment_["HSA_OVERRIDE_GFX_VERSION"] = "9.0.0";
  ExpectRefused(Pack({.release = 2}), "lose rocsolver");
}

TEST_F(GraftTest, AnSdkTakesARocblasThatItsOtherLibrariesDoNotMatch) {
  PutBlas(app_, {"gfx900"});
  PutEngine(app_ / "librocsolver.so.0", {"gfx900"});
  EXPECT_THAT(Into(Pack({.release = 2})), ExitsWith(0, "without rocsolver"));
}

TEST_F(GraftTest, KernelsAloneJoinThoseOfAnotherGpuAndLeaveAgain) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1030", "gfx906"}));
  PutBlas(app_, {"gfx1030"});
  ASSERT_OK(fixtures::Put(app_ / "rocblas/library/gfx906/stale.co", "old"));
  const Snapshot original = SnapshotOf(app_);
  const Path kernels = KernelsFor({"gfx906"});
  ExpectRefused(kernels, "--rocm");
  const ProcessResult result = Into(kernels, {"--rocm", "5.2"});
  ASSERT_THAT(result, ExitsWith(0, "proven on gfx906"));
  EXPECT_THAT(result.output, Not(HasSubstr("VISIBLE")));
  EXPECT_THAT(
      NamesIn(app_ / "rocblas/library"),
      ElementsAre("Kernels.so-000-gfx1030.hsaco", "Kernels.so-000-gfx906.hsaco",
                  "TensileLibrary_lazy_gfx1030.dat",
                  "TensileLibrary_lazy_gfx906.dat"));
  EXPECT_THAT(Run({"doctor", app_}), ExitsWith(0));
  EXPECT_THAT(Into(kernels, {"--rocm", "5.2", "--json"}),
              ExitsWith(0, "ACTION_KEPT"));
  ExpectRestored(original);
}

TEST_F(GraftTest, KernelsDoNotOutliveTheBinaryThatTheyJoined) {
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  PutBlas(app_, {"gfx1030"});
  ASSERT_THAT(Into(KernelsFor({"gfx906"}), {"--rocm", "5.2"}), ExitsWith(0));
  std::filesystem::copy_file(Pack({.release = 7}) / "lib/librocblas.so.0.7",
                             app_ / "librocblas.so.0.7");
  EXPECT_THAT(Run({"verify", "--into", app_}).output, HasSubstr("overwritten"));
  EXPECT_THAT(NamesIn(app_ / "rocblas/library"),
              ElementsAre(HasSubstr("gfx1030"), HasSubstr("gfx1030")));
}

TEST_F(GraftTest, AMissingLibraryIsAddedIfNeededNamedOrAlone) {
  PutBlas(app_, {"gfx1030"});
  const Snapshot original = SnapshotOf(app_);
  PutEngine(download_ / "librocfft.so.0", {"gfx1030"});
  EXPECT_THAT(Into(download_), ExitsWith(0));
  EXPECT_TRUE(Exists(app_ / "librocfft.so.0"));
  ExpectRestored(original);
  ASSERT_OK(RemoveTree(app_ / ".gfxdepot-swap"));

  PutEngine(download_ / "librocsolver.so.0", {"gfx1030"});
  PutEngine(download_ / "librocsparse.so.1", {"gfx1030"});
  PutPlainLibrary(download_ / "libroctx64.so.9");
  Patch(download_ / "librocsparse.so.1", {"--add-needed", "libroctx64.so.9"});
  ExpectRefused(download_, "needs none");
  PutEngine(app_ / "libengine.so", {"gfx1030"});
  Patch(app_ / "libengine.so", {"--add-needed", "librocsparse.so.1"});
  EXPECT_THAT(Into(download_, {"rocsolver"}), ExitsWith(0, "proven"));
  const std::vector<std::string> names = NamesIn(app_);
  EXPECT_THAT(names,
              ::testing::IsSupersetOf({"librocsolver.so.0", "librocsparse.so.1",
                                       "libroctx64.so.9"}));
  EXPECT_FALSE(Exists(app_ / "librocfft.so.0"));
  EXPECT_THAT(Into(download_), ExitsWith(0));
  EXPECT_EQ(NamesIn(app_), names);
}

TEST_F(GraftTest, ALibraryGoesOnlyWhereTheProgramLoadsFrom) {
  PutBlas(app_ / "download", {"gfx900"});
  PutBlas(app_ / "usr/lib", {"gfx900"});
  const Path engine = app_ / "usr/engines/libengine.so";
  PutEngine(engine, {"gfx1030"});
  Patch(engine, {"--add-needed", "librocblas.so.0"});
  PutBlas(download_, {"gfx900"});
  Patch(engine, {"--set-rpath", download_});
  EXPECT_THAT(Into(Pack({.release = 2})),
              ExitsWith(2, "from outside its folder"));
  Patch(engine, {"--set-rpath", "$ORIGIN/../lib"});
  EXPECT_THAT(Into(Pack({.release = 2})), ExitsWith(0));
  EXPECT_TRUE(Exists(app_ / "usr/lib/librocblas.so.0.2"));
}

TEST_F(GraftTest, ALibraryWhoseOwnNeedIsNowhereStaysOut) {
  PutBlas(app_, {"gfx1030"});
  const Path pack = Pack({.release = 2});
  Patch(pack / "lib/librocblas.so.0.2", {"--add-needed", "libroctx64.so.9"});
  ExpectRefused(pack, "needs libroctx64.so.9");
}

TEST_F(GraftTest, ARunningProgramIsNamedAndLeftAlone) {
  PutBlas(app_, {"gfx1030"});
  const Snapshot original = SnapshotOf(app_);
  const auto start = [&] {
    Process process =
        Process::Start(
            {{"python3", "-uc",
              "import mmap, signal, sys\n"
              "f = open(sys.argv[1]); m = mmap.mmap(f.fileno(), 0, prot=1)\n"
              "print('mapped'); signal.pause()",
              app_ / "librocblas.so.0"}})
            .value();
    EXPECT_OK(process.AwaitLine("mapped"));
    return process;
  };
  const Path pack = Pack({.release = 2});
  {
    const Process running = start();
    EXPECT_THAT(Into(pack),
                ExitsWith(1, absl::StrCat("process ", running.id())));
    EXPECT_EQ(SnapshotOf(app_), original);
  }
  ASSERT_THAT(Into(pack), ExitsWith(0));
  const Process running = start();
  EXPECT_THAT(Run({"rollback", "--into", app_}), ExitsWith(1, "is running"));
  EXPECT_TRUE(Exists(app_ / "librocblas.so.0.2"));
}

// Its files have no version in their names, though their sonames have.
TEST_F(GraftTest, AWheelsOwnHipAndLibrariesServeTheProof) {
  const Path lib = app_ / "lib/python3.12/site-packages/torch/lib";
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  PutBlas(lib, {"gfx1030"});
  ASSERT_OK(RemoveFile(lib / "librocblas.so.0"));
  ASSERT_OK(Rename(lib / "librocblas.so.0.1", lib / "librocblas.so"));
  PutPlainLibrary(lib / "libroctx64.so.9");
  ASSERT_OK(Rename(lib / "libroctx64.so.9", lib / "libroctx64.so"));
  std::filesystem::copy_file(agent::LoaderLibraries({}).at("libamdhip64.so.5"),
                             lib / "libamdhip64.so");
  ASSERT_OK(fixtures::Put(lib / "../version.py", "hip: str = '5.2.21153'\n"));

  const Path kernels = KernelsFor({"gfx906"});
  ExpectRefused(kernels, "5.7", {"--rocm", "5.7"});
  const ProcessResult alone = Into(kernels, {"--rocm", "5.2", "--json"});
  EXPECT_THAT(alone, ExitsWith(0, "DEPTH_COMPUTED"));
  EXPECT_THAT(alone.output, HasSubstr("torch/lib/libamdhip64.so"));
  const Path pack = Pack({.release = 3});
  Patch(pack / "lib/librocblas.so.0.3", {"--add-needed", "libroctx64.so.9"});
  EXPECT_THAT(Into(pack), ExitsWith(0, "proven on gfx906"));
  EXPECT_THAT(Run({"doctor", app_}), ExitsWith(0));
}

TEST_F(GraftTest, TheRocksDevicePackageJoinsItsOthers) {
  const Path site = app_ / "lib/python3.12/site-packages";
  const Path libraries = site / "_rocm_sdk_libraries";
  const Path hip =
      site / absl::StrCat("_rocm_sdk_core/lib/libamdhip64.so.", HipMajor());
  PutKpackLibrary(libraries / "lib/librocrand.so.1");
  PutKpack(libraries, "librocrand.so.1", "gfx906");
  PutPlainLibrary(hip);
  ASSERT_OK(fixtures::Put(hip, *ReadFile(hip) + "kpack_load_code_object"));
  ASSERT_OK(MakeFolders(site / "_rocm_sdk_devel/lib"));
  ASSERT_OK(MakeLink(libraries / "lib/librocrand.so.1",
                     site / "_rocm_sdk_devel/lib/librocrand.so.1"));
  const Snapshot original = SnapshotOf(app_);
  PutKpack(download_, "librocrand.so.1", "gfx1030");
  EXPECT_THAT(Run({"doctor", app_}), ExitsWith(1, "gfx1030"));
  ASSERT_THAT(Into(download_, {"--rocm", "5.2", "--no-validate"}),
              ExitsWith(0));
  EXPECT_THAT(NamesIn(libraries / ".kpack"),
              ElementsAre("blas_lib_gfx1030.kpack", "blas_lib_gfx906.kpack"));
  EXPECT_THAT(Run({"doctor", app_}), ExitsWith(0));

  // The same with the library.
  PutKpackLibrary(download_ / "lib/librocrand.so.1");
  ASSERT_THAT(Into(download_, {"--no-validate"}), ExitsWith(0));
  EXPECT_THAT(Run({"doctor", app_}), ExitsWith(0));
  ExpectRestored(original);
}

TEST_F(GraftTest, AProgramWhoseUpdateTookTheSwapAwayStillStarts) {
  PutBlas(app_, {"gfx900"});
  ASSERT_THAT(Into(Pack({.release = 2})), ExitsWith(0));
  ASSERT_OK(RemoveTree(app_));
  PutBlas(app_, {"gfx900"});
  EXPECT_THAT(Run({"exec", "--into", app_, "--", "printenv", "HOME"}),
              ExitsWith(0, "judges it anew"));
}

TEST_F(GraftTest, AnOverrideDoesNotOutliveItsGpu) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  const Path pack = Pack();
  ASSERT_THAT(Sync({"--from", pack}), ExitsWith(0, "10.3.0"));
  ASSERT_OK(host_.ReplaceGpus({"gfx1201"}));
  const ProcessResult result = Sync({"--from", pack});
  EXPECT_THAT(result, ExitsWith(3));
  EXPECT_THAT(result.output + Run({"env"}).output, Not(HasSubstr("10.3.0")));
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  EXPECT_THAT(Sync({"--from", pack}), ExitsWith(0, "10.3.0"));
}

}  // namespace
}  // namespace gfxdepot::tests
