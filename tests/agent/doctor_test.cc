// `doctor` on whole programs: engines, needs, back ends and services.

#include <string>

#include "absl/strings/str_cat.h"
#include "testing/packs/library_writer.h"
#include "testing/packs/tensile_writer.h"
#include "tests/agent/program_fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class ProgramDoctorTest : public ProgramFixture {
 protected:
  ProcessResult Doctor(const Path& program) const {
    return Run({"doctor", program});
  }
};

TEST_F(ProgramDoctorTest, EveryFileWithGpuCodeCountsWhateverItsName) {
  PutBlas(app_ / "lib", {"gfx906", "gfx1030"});
  PutEngine(app_ / "plug-ins/render.node", {"gfx1030"});
  PutEngine(app_ / "lib/libengine.so.bak", {"gfx900"});
  EXPECT_THAT(Doctor(app_), ExitsWith(0, "Nothing ran on a GPU"));
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  const ProcessResult result = Doctor(app_);
  EXPECT_THAT(result, ExitsWith(1, "render.node has no code for gfx906"));
  EXPECT_THAT(result.output, Not(HasSubstr("PACK")));
}

TEST_F(ProgramDoctorTest, AnOverrideThatOnlyTheEngineNeedsIsNeeded) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1032"}));
  PutEngine(app_ / "librocrand.so.1", {"gfx1030", "gfx1032"});
  environment_["HSA_OVERRIDE_GFX_VERSION"] = "10.3.0";
  EXPECT_THAT(Doctor(app_), ExitsWith(1, "is not needed"));
  PutEngine(app_ / "libtorch_hip.so", {"gfx1030"});
  EXPECT_THAT(Doctor(app_), ExitsWith(0));
}

TEST_F(ProgramDoctorTest, ACommandIsFollowedAsItsLoaderWould) {
  const Path command = app_ / "bin/llama-cli";
  PutCommand(command);
  PutPlainLibrary(app_ / "lib/libggml.so.0");
  PutEngine(app_ / "lib/ggml/backends0/libggml-hip.so", {"gfx1030"});
  PutPlainLibrary(app_ / "lib/libroctx64.so.9");
  Patch(app_ / "lib/ggml/backends0/libggml-hip.so",
        {"--add-needed", "libroctx64.so.9"});
  Patch(command, {"--add-needed", "libggml.so.0"});
  // A RUNPATH serves its own file alone, and an RPATH all that follow.
  Patch(command, {"--set-rpath", "$ORIGIN/../lib"});
  EXPECT_THAT(Doctor(command),
              ExitsWith(1, "libroctx64.so.9, which the loader does not find"));
  Patch(command, {"--force-rpath", "--set-rpath", "$ORIGIN/../lib"});
  EXPECT_THAT(Doctor(command), ExitsWith(0, "1 file with GPU code"));
  environment_["PATH"] = command.parent_path();
  EXPECT_THAT(Doctor("llama-cli"), ExitsWith(0, "1 file with GPU code"));
  ASSERT_OK(fixtures::Put(app_ / "lib/libroctx64.so.9", "cut short"));
  EXPECT_THAT(Doctor(command), ExitsWith(1, "libroctx64.so.9 is damaged"));
  ASSERT_OK(RemoveFile(app_ / "lib/libroctx64.so.9"));
  for (const Path& program : {command, app_}) {
    EXPECT_THAT(Doctor(program),
                ExitsWith(1, "needs libroctx64.so.9, which is not there"));
  }
}

TEST_F(ProgramDoctorTest, AProgramIsNeverRun) {
  const Path script = app_ / "start.sh";
  ASSERT_OK(fixtures::Put(script, "#!/bin/sh\n: >\"$HOME/ran\"\n"));
  std::filesystem::permissions(script, std::filesystem::perms::all);
  PutEngine(app_ / "libengine.so", {"gfx906"});
  EXPECT_THAT(Doctor(script), ExitsWith(1, "libengine.so has no code"));
  EXPECT_FALSE(Exists(home_ / "ran"));
}

TEST_F(ProgramDoctorTest, WrappersAndLinkedFoldersAreFollowed) {
  PutEngine(scratch_.path() / "disk/deep/libengine.so", {"gfx906"});
  PutCommand(app_ / "server");
  ASSERT_OK(MakeLink(scratch_.path() / "disk", app_ / "engines"));
  const Path wrapper = home_ / ".local/bin/serve";
  ASSERT_OK(fixtures::Put(
      wrapper,
      absl::StrCat("#!/bin/sh\nexec \"", app_.string(), "/server\" \"$@\"\n")));
  EXPECT_THAT(Doctor(wrapper), ExitsWith(1, "libengine.so has no code"));
}

TEST_F(ProgramDoctorTest, AnEngineThatIsDamagedOrGoneIsNamed) {
  const Path engine = app_ / "lib/ollama/rocm/libggml-hip.so";
  PutBlas(engine.parent_path(), {"gfx1030"});
  PutEngine(engine, {"gfx1030"});
  PutPlainLibrary(app_ / "lib/ollama/libggml-base.so");
  EXPECT_THAT(Doctor(app_), ExitsWith(0));
  ASSERT_OK(fixtures::Put(engine, ReadFile(engine)->substr(0, 3000)));
  EXPECT_THAT(Doctor(app_), ExitsWith(1, "libggml-hip.so is damaged"));
  ASSERT_OK(RemoveFile(engine));
  EXPECT_THAT(Doctor(app_), ExitsWith(1, "needs libggml-hip.so"));
}

TEST_F(ProgramDoctorTest, TheEngineThatACommandLinksHasNoAlternative) {
  PutEngine(app_ / "libggml-hip.so", {"gfx906"});
  PutEngine(app_ / "earlier/libggml-hip.so", {"gfx1030"});
  PutCommand(app_ / "server");
  EXPECT_THAT(Doctor(app_), ExitsWith(0));
  Patch(app_ / "server", {"--add-needed", "libggml-hip.so"});
  Patch(app_ / "server", {"--set-rpath", "$ORIGIN"});
  EXPECT_THAT(Doctor(app_), ExitsWith(1, "no code for gfx1030"));
}

TEST_F(ProgramDoctorTest, BackEndsAreAlternativesEachWithItsOwnRocm) {
  const Path top = app_ / "lib/ollama";
  PutBlas(top / "rocm_v5", {"gfx906"});
  PutEngine(top / "rocm_v5/libggml-hip.so", {"gfx906", "gfx90a"});
  PutBlas(top / "rocm_v6", {"gfx90a", "gfx1030"});
  PutEngine(top / "rocm_v6/libggml-hip.so", {"gfx1030"});
  PutCommand(app_ / "bin/ollama");
  for (const char* processor : {"gfx906", "gfx1030"}) {
    ASSERT_OK(host_.ReplaceGpus({processor}));
    EXPECT_THAT(Doctor(app_ / "bin/ollama"), ExitsWith(0, "2 back ends"));
  }
  EXPECT_THAT(Doctor(top / "rocm_v5"), ExitsWith(1, "gfx1030"));
  ASSERT_OK(host_.ReplaceGpus({"gfx90a"}));
  EXPECT_THAT(Doctor(app_), ExitsWith(1, "no code for gfx90a"));
}

TEST_F(ProgramDoctorTest, LmStudiosEngineTakesTheCopyThatItsManifestNames) {
  const Path top = home_ / ".lmstudio/extensions/backends";
  PutBlas(top / "vendor/rocm-v2", {"gfx1030"});
  PutBlas(top / "vendor/rocm-v3", {"gfx906"});
  PutEngine(top / "rocm-1.0/libggml-hip.so", {"gfx906", "gfx1030"});
  EXPECT_THAT(Run({"doctor"}), ExitsWith(1, "rocm-v3/rocblas/library has no"));
  ASSERT_OK(fixtures::Put(top / "rocm-1.0/backend-manifest.json",
                          R"({"vendor_lib_package_names": ["rocm-v2"]})"));
  EXPECT_THAT(Doctor("LM Studio"), ExitsWith(0, "2 files with GPU code"));
  Patch(top / "rocm-1.0/libggml-hip.so", {"--add-needed", "librocblas.so.0"});
  ASSERT_OK(RemoveTree(top / "vendor/rocm-v2"));
  EXPECT_THAT(Doctor("LM Studio"), ExitsWith(1, "needs librocblas.so.0"));
}

TEST_F(ProgramDoctorTest, KernelsAreFoundUnderDebiansVersions) {
  for (const char* version : {"4.4.1", "5"}) {
    const Path lib = app_ / version / "lib";
    PutBlas(lib, {"gfx1030"});
    ASSERT_OK(MakeFolders(lib / "rocblas" / version));
    ASSERT_OK(
        Rename(lib / "rocblas/library", lib / "rocblas" / version / "library"));
    EXPECT_THAT(Doctor(lib), ExitsWith(0)) << version;
  }
}

TEST_F(ProgramDoctorTest, AFolderOfCommandsStandsForItsPrefix) {
  PutEngine(app_ / "lib/libggml-hip.so", {"gfx906"});
  PutCommand(app_ / "bin/llama-cli");
  EXPECT_THAT(Doctor(app_ / "bin"), ExitsWith(1, "libggml-hip.so has no code"));
}

TEST_F(ProgramDoctorTest, PythonsPackagesShareOneProcess) {
  const Path site = app_ / "lib/python3.12/site-packages";
  ASSERT_OK(fixtures::Put(app_ / "pyvenv.cfg", "home = /usr/bin\n"));
  PutEngine(site / "torch/lib/libtorch_hip.so",
            {"gfx906", "gfx90a", "gfx1030"});
  PutEngine(site / "torch/lib/librccl.so", {"gfx90a"});
  PutEngine(site / "vision/_C.so", {"gfx1030"});
  Patch(site / "vision/_C.so", {"--add-needed", "libabsent.so.1"});
  const ProcessResult healthy = Doctor(app_);
  EXPECT_THAT(healthy, ExitsWith(0, "does without rccl"));
  EXPECT_THAT(healthy.output, HasSubstr("for want of libabsent.so.1"));
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  EXPECT_THAT(Doctor(site / "torch"), ExitsWith(1, "_C.so has no code"));
}

TEST_F(ProgramDoctorTest, KernelsForMatrixCoresAloneFailNoOtherGpu) {
  const auto build = [&](const std::string& name, const Arguments& archs) {
    const Path source = scratch_.path() / (name + ".hip");
    EXPECT_OK(
        fixtures::Put(source, absl::StrCat(R"(struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);
extern "C" __attribute__((global)) void )",
                                           name, "() {}\n")));
    Arguments command = {"clang++-22", "-nogpuinc", "-nogpulib",
                         "-fPIC",      "-c",        "-mcode-object-version=4",
                         source,       "-o",        source.string() + ".o"};
    for (const auto& arch : archs) command.push_back("--offload-arch=" + arch);
    EXPECT_THAT(*RunProcess({command}), ExitsWith(0));
    return source.string() + ".o";
  };
  ASSERT_OK(MakeFolders(app_));
  const std::string general = build("general", {"gfx906", "gfx90a", "gfx1030"});
  for (const auto& [special, exit] : {std::pair("gfx90a", 0), {"gfx906", 1}}) {
    ASSERT_THAT(*RunProcess({{"clang-22", "-shared", general,
                              build("special", {special}), "-o",
                              app_ / "libengine.so"}}),
                ExitsWith(0));
    EXPECT_THAT(Doctor(app_), ExitsWith(exit)) << special;
  }
}

TEST_F(ProgramDoctorTest, AHipblasltWithNoKernelsIsNoFault) {
  PutBlas(app_, {"gfx1030"});
  PutPlainLibrary(app_ / "libhipblaslt.so.1");
  EXPECT_THAT(Doctor(app_), ExitsWith(0, "rocBLAS uses its own"));
}

TEST_F(ProgramDoctorTest, KpackArchivesAreReadWhereTheMarkerSays) {
  const Path hip = app_ / absl::StrCat("lib/libamdhip64.so.", HipMajor());
  PutKpackLibrary(app_ / "lib/librocrand.so.1");
  PutKpack(app_, "librocrand.so.1", "gfx906");
  PutPlainLibrary(hip);
  EXPECT_THAT(Doctor(app_), ExitsWith(1, "cannot read"));
  ASSERT_OK(fixtures::Put(hip, *ReadFile(hip) + "kpack_load_code_object"));
  EXPECT_THAT(Doctor(app_), ExitsWith(1, "only for gfx906"));
  PutKpack(app_, "librocrand.so.1", "gfx1030");
  EXPECT_THAT(Doctor(app_), ExitsWith(0));
}

TEST_F(ProgramDoctorTest, AWindowsFolderHasNoOverrideAndNoneOfOurVariables) {
  ASSERT_OK(fixtures::WriteLibrary(app_, {.name = "rocblas",
                                          .targets = {"gfx1030"},
                                          .os = "windows",
                                          .tensile_pack = true}));
  ASSERT_OK(fixtures::Put(
      app_ / "oldrocblas.dll",
      fixtures::BuildBinary({.targets = {"gfx906"}, .os = "windows"}).value()));
  environment_["HIP_VISIBLE_DEVICES"] = "";
  EXPECT_THAT(Doctor(app_), ExitsWith(0, "It is for Windows"));
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  environment_["HSA_OVERRIDE_GFX_VERSION"] = "10.3.0";
  EXPECT_THAT(Doctor(app_), ExitsWith(1, "does nothing on Windows"));
}

TEST_F(ProgramDoctorTest, AStalePathToKernelsIsUnset) {
  PutBlas(app_, {"gfx1030"});
  PutBlas(scratch_.path() / "other", {"gfx906"});
  for (const char* folder : {"gone", "other/rocblas/library"}) {
    environment_["ROCBLAS_TENSILE_LIBPATH"] = scratch_.path() / folder;
    EXPECT_THAT(Doctor(app_), ExitsWith(1, "unset ROCBLAS_TENSILE_LIBPATH"));
  }
}

TEST_F(ProgramDoctorTest, AServiceIsJudgedByItsUnitAndNotByTheShell) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  PutBlas(app_ / "lib/ollama/rocm", {"gfx1030"});
  PutCommand(app_ / "bin/ollama");
  const Path unit = Machine() / "etc/systemd/system/ollama.service";
  ASSERT_OK(
      fixtures::Put(unit, absl::StrCat("[Service]\nExecStart=\"", app_.string(),
                                       "/bin/ollama\" serve\n")));
  environment_["HSA_OVERRIDE_GFX_VERSION"] = "10.3.0";
  const ProcessResult unset = Doctor(app_ / "lib/ollama");
  EXPECT_THAT(unset, ExitsWith(1, "sudo gfxdepot fix"));
  EXPECT_THAT(unset.output, HasSubstr("as ollama.service"));
  environment_["HSA_OVERRIDE_GFX_VERSION"] = "nonsense";
  const Path drop_in = unit.string() + ".d/override.conf";
  ASSERT_OK(fixtures::Put(
      drop_in,
      "[Service]\r\nEnvironment=\"HSA_OVERRIDE_GFX_VERSION=10.3.0\"\r\n"));
  EXPECT_THAT(Doctor("ollama.service"), ExitsWith(0));
  ASSERT_OK(
      fixtures::Put(drop_in,
                    "[Service]\nEnvironment=HSA_OVERRIDE_GFX_VERSION_1=10.3.0\n"
                    "PrivateDevices=yes\n"));
  EXPECT_THAT(Doctor("ollama").output, AllOf(HasSubstr("has a node's number"),
                                             HasSubstr("PrivateDevices")));
}

TEST_F(ProgramDoctorTest, APackageManagersFilesAreNotProposedForReplacement) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1201"}));
  const ProcessResult result = Run({"doctor"});
  EXPECT_THAT(result, ExitsWith(1, "rocrand, it has no code for gfx1201"));
  EXPECT_THAT(result.output, Not(HasSubstr("--into")));
}

TEST_F(ProgramDoctorTest, ABuildForTheCpuIsSaidToBeOne) {
  PutCommand(app_ / "llama-cli");
  EXPECT_THAT(Doctor(app_), ExitsWith(1, "no code for any AMD GPU"));
  EXPECT_THAT(Doctor(home_), ExitsWith(2, "no program"));
  EXPECT_THAT(Doctor("no-such-thing"), ExitsWith(2, "there is no"));
}

}  // namespace
}  // namespace gfxdepot::tests
