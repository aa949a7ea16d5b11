// The variables that a root's libraries get, through the real HIP runtime on
// the simulated driver.

#include <filesystem>
#include <map>
#include <string>

#include "absl/strings/str_split.h"
#include "agent/host/loader.h"
#include "agent/host/runtimes.h"
#include "proto/probe.pb.h"
#include "testing/packs/library_writer.h"
#include "testing/packs/tensile_writer.h"
#include "tests/agent/host_fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;
using ::testing::Property;
using ::testing::StartsWith;

constexpr char kRocblasPath[] = "ROCBLAS_TENSILE_LIBPATH";
constexpr char kHipblasltPath[] = "HIPBLASLT_TENSILE_LIBPATH";
constexpr char kExtOpPath[] = "HIPBLASLT_EXT_OP_LIBRARY_PATH";

void Tool(const Arguments& arguments) {
  ASSERT_THAT(RunProcess({arguments}).value(), ExitsWith(0));
}

void Move(const Path& from, const Path& to) {
  ASSERT_OK(MakeFolders(to.parent_path()));
  ASSERT_OK(Rename(from, to));
}

// A real library of this machine, under another name.
void CopyLibrary(const std::string& name, const Path& to) {
  ASSERT_OK(MakeFolders(to.parent_path()));
  std::filesystem::copy_file(agent::LoaderLibraries({}).at(name), to);
  Tool({"patchelf", "--set-soname", to.filename(), to});
}

class EnvironmentTest : public HostFixture {
 protected:
  Variables Env(const std::string& format = "sh") const {
    const auto report = OutputOf<v1::EnvironmentReport>(
        Run({"env", "--json", "--format", format}));
    return {report.environment().begin(), report.environment().end()};
  }

  std::vector<std::string> LibraryPath(const std::string& format = "sh") const {
    return absl::StrSplit(Env(format)["LD_LIBRARY_PATH"], ':');
  }

  void InstallUnproven(Arguments flags = {}) const {
    flags.insert(flags.end(), {"--from", upload_, "--no-validate"});
    ASSERT_THAT(Sync(flags), ExitsWith(0));
  }

  // The loader resolves all that the staged rocBLAS links.
  void ExpectProgramsLoadIt() const {
    const ProcessResult linked = Run(
        {"exec", "--", "ldd", root_ / "rocblas/current/lib/librocblas.so.0"});
    EXPECT_THAT(linked, ExitsWith(0));
    EXPECT_THAT(linked.output, Not(HasSubstr("not found")));
  }

  // A rocBLAS for a HIP 9 in `folder`, which the system does not have.
  void InstallForHipIn(const Path& folder, const std::string& also_needed) {
    CopyLibrary("libamdhip64.so.5", folder / "libamdhip64.so.9");
    ASSERT_OK(simulation::WriteTestLibrary(upload_));
    const Path binary = upload_ / "lib/librocblas.so.0.1";
    Tool({"patchelf", "--replace-needed", "libamdhip64.so.5",
          "libamdhip64.so.9", binary});
    Tool({"patchelf", "--add-needed", also_needed, binary});
    InstallUnproven();
  }

  void PutKpackLibrary(const std::string& archives) const {
    const Path binary = upload_ / "lib/libdemo.so.1";
    const Path marker = scratch_.path() / "marker";
    ASSERT_OK(fixtures::Put(marker, fixtures::KpackMarker("lib/libdemo.so.1")));
    ASSERT_OK(fixtures::Put(
        binary,
        fixtures::BuildBinary({.targets = {}, .hip_major = 5}).value()));
    Tool({"llvm-objcopy-22", "--add-section",
          ".rocm_kpack_ref=" + marker.string(), binary});
    ASSERT_OK(fixtures::Put(
        upload_ / archives / "blas_lib_gfx1030.kpack",
        fixtures::BuildKpack("lib/libdemo.so.1", 1, {"gfx1030"}, true)
            .value()));
  }

  const Path upload_ = scratch_.path() / "upload";
  const Path venv_ = scratch_.path() / "venv";
  const Path site_ = venv_ / "lib/python3.12/site-packages";
};

TEST_F(EnvironmentTest, ALibraryWithItsKernelsGetsNoTensilePathNorAStaleOne) {
  environment_[kRocblasPath] =
      Pack({.flaw = simulation::Flaw::kWrongResults}) / "lib/rocblas/library";
  ASSERT_THAT(Sync({"--from", Pack()}), ExitsWith(0, "OUTCOME_PASSED"));
  EXPECT_THAT(Env(), Not(Contains(Key(kRocblasPath))));
  EXPECT_THAT(Run({"env"}), ExitsWith(0, "unset ROCBLAS_TENSILE_LIBPATH"));
  EXPECT_THAT(Run({"exec", "--", "printenv", kRocblasPath}), ExitsWith(1));
}

TEST_F(EnvironmentTest, KernelsWhereTheLibraryDoesNotLookAreNamed) {
  for (const std::string place : {"kernels/library", "lib/rocblas/9/library"}) {
    const Path pack = Pack({.release = static_cast<int>(place.size())});
    Move(pack / "lib/rocblas/library", pack / place);
    ASSERT_THAT(Sync({"--from", pack}), ExitsWith(0, "OUTCOME_PASSED"));
    EXPECT_THAT(Env(), Contains(Pair(kRocblasPath, EndsWith("/" + place))));
  }
}

TEST_F(EnvironmentTest, OnlyARelativePlaceThatIsCompiledInNeedsNoVariable) {
  ASSERT_OK(simulation::WriteTestLibrary(upload_));
  Move(upload_ / "lib/rocblas/library", upload_ / "lib/rocblas/5/library");
  const Path binary = upload_ / "lib/librocblas.so.0.1";
  const auto install_with = [&](const std::string& text) {
    ASSERT_OK(fixtures::Put(binary, *ReadFile(binary) + '\0' + text + '\0'));
    InstallUnproven();
  };
  install_with("/usr/lib/rocblas/5/library");
  EXPECT_THAT(Env(), Contains(Key(kRocblasPath)));
  install_with("/rocblas/5/library");
  EXPECT_THAT(Env(), Not(Contains(Key(kRocblasPath))));
}

TEST_F(EnvironmentTest, HipblasltGoesToItsProcessorsFolderByItself) {
  ASSERT_OK(fixtures::WriteLibrary(
      upload_, {.name = "hipblaslt", .targets = {"gfx1030"}, .hip_major = 5}));
  ASSERT_OK(fixtures::WriteLazyPack(upload_ / "lib/hipblaslt/library/gfx1030",
                                    {"gfx1030"}));
  InstallUnproven();
  EXPECT_THAT(Env(), ElementsAre(Key("LD_LIBRARY_PATH")));
  environment_[kExtOpPath] = "/stale";
  EXPECT_THAT(Run({"exec", "--", "printenv", kExtOpPath}), ExitsWith(1));
}

TEST_F(EnvironmentTest, KernelsAloneAreNamedByTheirProcessorsFolder) {
  for (const std::string processor : {"gfx1030", "gfx1100"}) {
    const Path folder = upload_ / "hipblaslt/library" / processor;
    ASSERT_OK(fixtures::WriteLazyPack(folder, {processor}));
    ASSERT_OK(fixtures::Put(
        folder / ("hipblasltExtOpLibrary_" + processor + ".dat.zlib"),
        fixtures::Deflate(fixtures::TensileData(false))));
  }
  InstallUnproven({"--rocm", "10.0"});
  EXPECT_THAT(
      Env(), ElementsAre(
                 Pair(kExtOpPath,
                      EndsWith("/gfx1030/hipblasltExtOpLibrary_gfx1030.dat")),
                 Pair(kHipblasltPath, EndsWith("/hipblaslt/library/gfx1030"))));
}

TEST_F(EnvironmentTest, KpackArchivesAreNamedOnlyIfTheMarkerMissesThem) {
  environment_["ROCM_KPACK_PATH"] = "/stale.kpack";
  PutKpackLibrary(".kpack");
  InstallUnproven();
  EXPECT_THAT(Env(), ElementsAre(Key("LD_LIBRARY_PATH")));
  EXPECT_THAT(Run({"env"}), ExitsWith(0, "unset ROCM_KPACK_PATH"));
  Move(upload_ / ".kpack", upload_ / "device");
  InstallUnproven();
  EXPECT_THAT(Env(),
              Contains(Pair("ROCM_KPACK_PATH_PREFIX",
                            EndsWith("/device/blas_lib_gfx1030.kpack"))));
}

TEST_F(EnvironmentTest, KpackIsRefusedUnlessTheHostsHipFileReadsIt) {
  if (HipMajor() != 5) GTEST_SKIP() << "it is about the system's HIP";
  PutKpackLibrary(".kpack");
  const Arguments dry_run = {"--from", upload_, "--dry-run"};
  EXPECT_THAT(Sync(dry_run), ExitsWith(3, "cannot read. Get the HIP"));

  const Path hip = scratch_.path() / "lib/libamdhip64.so.5";
  CopyLibrary("libamdhip64.so.5", hip);
  ASSERT_OK(fixtures::Put(hip, *ReadFile(hip) + "kpack_load_code_object"));
  environment_["LD_LIBRARY_PATH"] = hip.parent_path();
  EXPECT_THAT(Run({"probe"}), ExitsWith(0, "reads kpack"));
  EXPECT_THAT(Sync(dry_run), ExitsWith(0));
}

TEST_F(EnvironmentTest, AProgramsReleaseOfRocmIsReadAsItsHip) {
  const Path program = scratch_.path() / "program";
  ASSERT_OK(fixtures::WriteLibrary(
      program, {.name = "rocblas", .targets = {"gfx1030"}, .hip_major = 7}));
  ASSERT_OK(fixtures::Put(program / ".info/version", "10.1.0\n"));
  ASSERT_OK(fixtures::WriteLazyPack(upload_ / "rocblas/library", {"gfx1030"}));
  const auto sync = [&](const std::string& rocm) {
    return Sync(
        {"--from", upload_, "--rocm", rocm, "--into", program, "--dry-run"});
  };
  EXPECT_THAT(sync("10.1"), ExitsWith(0));
  EXPECT_THAT(sync("10.0"), ExitsWith(3, "7.16"));
}

TEST_F(EnvironmentTest, ACompanionBesideHipServesTheCheckAndLaterPrograms) {
  if (HipMajor() != 5) GTEST_SKIP() << "it is about the system's HIP";
  const Path pack = Pack();
  Tool({"patchelf", "--add-needed", "libcompanion.so.4",
        pack / "lib/librocblas.so.0.1"});
  EXPECT_THAT(Sync({"--from", pack}), ExitsWith(4, "libcompanion.so.4"));

  const Path rocm = scratch_.path() / "rocm";
  CopyLibrary("libamdhip64.so.5", rocm / "lib/libamdhip64.so.5");
  CopyLibrary("libz.so.1", rocm / "lib/libcompanion.so.4");
  environment_["ROCM_PATH"] = rocm;
  ASSERT_THAT(Sync({"--from", pack}), ExitsWith(0, "OUTCOME_PASSED"));
  ExpectProgramsLoadIt();
}

TEST_F(EnvironmentTest, ProgramsGetTheHipOfTheProofWithoutItsVariable) {
  if (HipMajor() == 5) GTEST_SKIP() << "it needs a HIP that the loader lacks";
  ASSERT_THAT(Sync({"--from", Pack()}), ExitsWith(0, "OUTCOME_PASSED"));
  environment_["ROCM_PATH"] = std::nullopt;
  ExpectProgramsLoadIt();
}

TEST_F(EnvironmentTest, PipsFoldersComeAfterTheStagedLibraries) {
  const Path core = site_ / "_rocm_sdk_core/lib";
  const Path maths = site_ / "_rocm_sdk_libraries_gfx103X/lib";
  CopyLibrary("libz.so.1", maths / "libhipblaslt.so.91");
  environment_["VIRTUAL_ENV"] = venv_;
  InstallForHipIn(core, "libhipblaslt.so.91");
  // This HIP has no run path to its own companion.
  CopyLibrary("libz.so.1", core / "librocprofiler-register.so.90");
  Tool({"patchelf", "--add-needed", "librocprofiler-register.so.90",
        core / "libamdhip64.so.9"});
  const auto whole =
      ElementsAre(StartsWith(root_.string()), core.string(), maths.string());
  EXPECT_THAT(LibraryPath(), whole);
  ExpectProgramsLoadIt();
  EXPECT_THAT(
      OutputOf<v1::ProbeReport>(Run({"probe", "--json"})).runtimes(),
      Contains(Property(&v1::HipRuntime::path, StartsWith(core.string()))));

  // The caller's own order stays, but a service inherits nothing.
  environment_["LD_LIBRARY_PATH"] = maths.string() + ":" + core.string();
  EXPECT_THAT(LibraryPath(), ElementsAre(StartsWith(root_.string())));
  EXPECT_THAT(LibraryPath("systemd"), whole);
}

TEST_F(EnvironmentTest, HipsFolderHidesNoLibraryOfTheCallers) {
  const Path rocm = scratch_.path() / "rocm/lib";
  const Path own = scratch_.path() / "own";
  for (const Path& folder : {rocm, own}) {
    CopyLibrary("libz.so.1", folder / "libMIOpen.so.1");
  }
  CopyLibrary("libz.so.1", rocm / "libroctx64.so.94");
  environment_["ROCM_PATH"] = rocm.parent_path();
  InstallForHipIn(rocm, "libroctx64.so.94");
  EXPECT_THAT(LibraryPath(), Contains(rocm.string()));
  environment_["LD_LIBRARY_PATH"] = own;
  EXPECT_THAT(LibraryPath(), Not(Contains(rocm.string())));
  ExpectProgramsLoadIt();
}

TEST_F(EnvironmentTest, CompressedBundlesAreKeptOutOfTheCacheOfHip6) {
  for (const int version : {0, 2}) {
    ASSERT_OK(fixtures::WriteLibrary(upload_, {.compressed_version = version}));
    InstallUnproven();
    EXPECT_EQ(Env()["AMD_COMGR_CACHE"], version == 0 ? "" : "0");
  }
}

TEST_F(EnvironmentTest, AThinnedBundleLoads) {
  if (HipMajor() == 5) GTEST_SKIP() << "it loads no compressed bundle";
  ASSERT_OK(
      fixtures::WriteLibrary(upload_, {.bundles = 2, .compressed_version = 2}));
  EXPECT_THAT(Sync({"--from", upload_}), ExitsWith(0, "OUTCOME_PASSED"));
  EXPECT_THAT(Run({"inspect", root_ / "demo/current"}).output,
              AllOf(HasSubstr("gfx1030"), Not(HasSubstr("gfx1100"))));
}

TEST_F(EnvironmentTest, KpackArchivesWithoutTheirLibraryAreNotInstalled) {
  PutKpackLibrary(".kpack");
  ASSERT_OK(RemoveTree(upload_ / "lib"));
  EXPECT_THAT(Sync({"--from", upload_, "--no-validate"}),
              ExitsWith(7, "KPACK_WITHOUT_LIBRARY"));
}

TEST_F(EnvironmentTest, AFolderWithACLibraryIsReachedThroughLinks) {
  const Path lib = scratch_.path() / "conda/lib";
  CopyLibrary("libz.so.1", lib / "libroctx64.so.94");
  CopyLibrary("libz.so.1", lib / "libdeeper.so.1");
  Tool(
      {"patchelf", "--add-needed", "libdeeper.so.1", lib / "libroctx64.so.94"});
  for (const char* name : {"libc.so.6", "libm.so.6", "libunrelated.so.1"}) {
    ASSERT_OK(fixtures::Put(lib / name, "would not load"));
  }
  environment_["CONDA_PREFIX"] = lib.parent_path();
  InstallForHipIn(lib, "libroctx64.so.94");
  const std::vector<std::string> path = LibraryPath();
  ASSERT_EQ(path.size(), 2);
  EXPECT_THAT(
      *ListFolder(path[1]),
      ElementsAre("libamdhip64.so.9", "libdeeper.so.1", "libroctx64.so.94"));
  ExpectProgramsLoadIt();
}

TEST_F(EnvironmentTest, HipIsFoundWhereItsPackagesPutIt) {
  const std::string wheel = "lib/python3.13/site-packages/_rocm_sdk_core/lib";
  struct Place {
    std::string variable;
    std::string value;
    std::string folder;
  };
  for (const auto& [variable, value, folder] :
       std::vector<Place>{{"ROCM_PATH", ".", "core-10.1/lib"},
                          {"HIP_PATH", ".", "lib"},
                          {"VIRTUAL_ENV", ".", wheel},
                          {"CONDA_PREFIX", ".", wheel},
                          {"PYTHONPATH", "site", "site/_rocm_sdk_core/lib"},
                          {"PYTHONUSERBASE", ".", wheel},
                          {"HOME", ".", ".local/" + wheel},
                          {"PATH", "bin", wheel}}) {
    const Path top = scratch_.path() / variable;
    ASSERT_OK(fixtures::Put(top / "bin/python3", ""));
    ASSERT_OK(fixtures::Put(top / folder / "libamdhip64.so.12", ""));
    const Path named = value == "." ? top : top / value;
    EXPECT_THAT(agent::InstalledRuntimes(0, {{variable, named}}).front(),
                ElementsAre("libamdhip64.so.12",
                            (top / folder / "libamdhip64.so.12").string()));
  }
}

TEST_F(EnvironmentTest, KernelsAloneAreCheckedWithTheLibraryBesideTheirHip) {
  const Path maths = site_ / "_rocm_sdk_libraries/lib";
  ASSERT_OK(fixtures::Put(site_ / "_rocm_sdk_core/lib/libamdhip64.so.12", ""));
  ASSERT_OK(fixtures::Put(maths / "librocblas.so.9", ""));
  v1::RuntimeNeeds needs;
  needs.set_rocm_version("10.0.1");
  EXPECT_EQ(agent::HipMajorOf(needs), 7);
  needs.set_rocm_version("14.0");
  EXPECT_EQ(agent::HostLibraryFor("rocblas", needs, {{"VIRTUAL_ENV", venv_}}),
            (maths / "librocblas.so.9").string());
}

}  // namespace
}  // namespace gfxdepot::tests
