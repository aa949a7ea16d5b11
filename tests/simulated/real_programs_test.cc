// Debian's llama.cpp, and folders that are shaped like Ollama and like a
// PyTorch wheel and are made of Debian's ROCm 7.2.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "testing/packs/library_writer.h"
#include "tests/simulated/real_system.h"

namespace gfxdepot::tests {
namespace {

using simulation::SimulatedHost;
using ::testing::HasSubstr;
using ::testing::Not;

void LinkAll(const Path& from, const Path& to,
             absl::FunctionRef<bool(const std::string&)> which) {
  ASSERT_OK(MakeFolders(to));
  for (const std::string& name : NamesIn(from)) {
    if (which(name)) ASSERT_OK(MakeLink(from / name, to / name));
  }
}

// Debian has the library's version in it.
Path PathOfKernels(const Path& folder) {
  return folder / "rocblas" / NamesIn(folder / "rocblas").at(0) / "library";
}

class LlamaTest : public RealSystemTest {
 protected:
  void SetUp() override { Use("GFXDEPOT_DEBIAN_LLAMA"); }
};

// The simulation finds a wrong result in every real library, so the fix is not
// proven.
TEST_F(LlamaTest, OneFixGivesAGfx1031TheOverrideAndItsUndoTakesItBack) {
  const auto host = SimulatedHost::Create({"gfx1031"}).value();
  const Path bench = Adopt(system_ / "usr/bin/llama-bench");
  const Path shell = Adopt(system_ / "usr/bin/dash");
  const Path home = folder_.path() / "home";
  const Path lib = folder_.path() / "libraries";
  ASSERT_OK(MakeFolders(home));
  LinkAll(Libraries(), lib, [](const std::string&) { return true; });
  EnvironmentChanges variables = {
      {"HOME", home},
      {"SUDO_USER", std::nullopt},
      {"LD_LIBRARY_PATH",
       absl::StrCat(lib.string(), ":", lib.string(), "/llama")},
      {"GGML_BACKEND_PATH", lib / "ggml/backends0/libggml-hip.so"}};
  const auto list_devices = [&](Arguments command) {
    command.emplace_back("--list-devices");
    ProcessOptions options = Gfxdepot({}, variables);
    options.environment.merge(host.environment());
    options.arguments = command;
    return RunProcess(options).value();
  };
  const Path launcher = home / ".local/bin/llama-bench-gpu";
  EXPECT_THAT(list_devices({bench}), ExitsWith(0, ", gfx1031 "));
  EXPECT_THAT(Run(host, {"doctor", bench}, variables),
              ExitsWith(1, "libggml-hip.so"));

  ASSERT_THAT(Run(host, {"fix", bench, "--yes", "--no-validate"}, variables),
              ExitsWith(0, launcher.string()));
  EXPECT_THAT(list_devices({shell, launcher}), ExitsWith(0, ", gfx1030 "));
  EXPECT_THAT(Run(host, {"doctor", bench}, variables), ExitsWith(0));

  for (const char* name :
       {"libhipblas.so.2", "libroctx64.so.4", "libllama.so.0"}) {
    ASSERT_OK(Rename(lib / name, folder_.path() / "removed"));
    EXPECT_THAT(Run(host, {"doctor", bench}, variables),
                ExitsWith(1, absl::StrCat("needs ", name)));
    ASSERT_OK(Rename(folder_.path() / "removed", lib / name));
  }

  ASSERT_THAT(Run(host, {"fix", bench, "--yes", "--undo"}, variables),
              ExitsWith(0));
  EXPECT_THAT(NamesIn(home), ::testing::IsEmpty());
  EXPECT_THAT(list_devices({shell, "-c", R"("$0" exec --into "$1" -- "$@")",
                            folder_.path() / "gfxdepot", bench}),
              ExitsWith(0, ", gfx1031 "));
}

class ShapedTest : public RealSystemTest {
 protected:
  void SetUp() override {
    Use("GFXDEPOT_DEBIAN_EXPERIMENTAL");
    // The programs must bring all of ROCm themselves.
    LinkAll(Libraries(), rest_,
            [](const std::string& name) { return !IsRocm(name); });
  }

  static bool IsRocm(const std::string& name) {
    return name.starts_with("libamd") || name.starts_with("libhip") ||
           name.starts_with("libhsa") || name.starts_with("libroc");
  }

  // With HIP, and the packages' code for gfx1030, gfx1100 and gfx1201.
  void PutRocm(const Path& folder,
               const std::vector<std::string>& packages) const {
    ASSERT_OK(MakeFolders(folder));
    for (const std::string& name : NamesIn(Libraries())) {
      if (!IsRocm(name) || name.ends_with(".so")) continue;
      std::filesystem::copy(Libraries() / name, folder / name,
                            std::filesystem::copy_options::copy_symlinks);
    }
    for (const std::string& package : packages) {
      const Path cut = folder_.path() / package;
      ASSERT_THAT(RunGfxdepot({"fetch", "--from", system_ / (package + ".deb"),
                               "--device", "gfx1030", "--device", "gfx1100",
                               "--device", "gfx1201", "--output", cut}),
                  ExitsWith(0));
      const Path lib = cut / "usr/lib/x86_64-linux-gnu";
      for (const std::string& name : NamesIn(lib)) {
        ASSERT_OK(Rename(lib / name, folder / name));
      }
    }
  }

  static void PutEngine(const Path& file, const Arguments& links) {
    ASSERT_OK(fixtures::Put(
        file, fixtures::BuildBinary(
                  {.targets = {"gfx942", "gfx1030", "gfx1100", "gfx1201"},
                   .hip_major = 7})
                  .value()));
    Arguments patch = {"patchelf", "--set-soname", file.filename(), file};
    ASSERT_THAT(*RunProcess({patch}), ExitsWith(0));
    for (const std::string& name : links) {
      ASSERT_THAT(*RunProcess({{"patchelf", "--add-needed", name, file}}),
                  ExitsWith(0));
    }
  }

  ProcessResult On(const std::string& processor, const Arguments& words) const {
    return Run(SimulatedHost::Create({processor}).value(), words,
               {{"LD_LIBRARY_PATH", rest_},
                {"GFXDEPOT_SERVER", std::nullopt},
                {"HOME", folder_.path()}});
  }

  void ExpectVerdicts(const Path& program, const Path& kernels,
                      const Path& needed) const {
    for (const char* healthy : {"gfx1030", "gfx1100", "gfx1201"}) {
      EXPECT_THAT(On(healthy, {"doctor", program}), ExitsWith(0, "7.2"))
          << healthy;
    }
    EXPECT_THAT(On("gfx1031", {"doctor", program}), ExitsWith(1, "=10.3.0"));
    EXPECT_THAT(On("gfx1010", {"fix", program, "--yes"}),
                ExitsWith(3, "gfx1010"));
    // Its own HIP loads all of rocBLAS, whose kernel nothing then executes.
    const ProcessResult proof = On("gfx1031", {"fix", program, "--yes"});
    EXPECT_THAT(proof, ExitsWith(4, "OUTCOME_WRONG_RESULT"));
    EXPECT_THAT(proof.output,
                HasSubstr(needed.parent_path() / "libamdhip64.so"));

    const Path removed = folder_.path() / "removed";
    ASSERT_OK(Rename(kernels / "TensileLibrary_lazy_gfx1100.dat", removed));
    EXPECT_THAT(On("gfx1100", {"doctor", program}),
                ExitsWith(1, "UNCOVERED_ARCH"));
    ASSERT_OK(Rename(needed, removed));
    const ProcessResult broken = On("gfx1030", {"doctor", program});
    EXPECT_THAT(broken, ExitsWith(1, "needs libroctx64.so.4"));
    EXPECT_THAT(broken.output, Not(HasSubstr("UNCOVERED_ARCH")));
  }

  const Path rest_ = folder_.path() / "rest";
};

TEST_F(ShapedTest, Ollama) {
  const Path top = folder_.path() / "local";
  const Path rocm = top / "lib/ollama/rocm_v7_2";
  PutRocm(rocm, {"rocblas", "hipblaslt"});
  ASSERT_OK(RemoveTree(rocm / "hipblaslt"));
  PutEngine(rocm / "libggml-hip.so", {"librocblas.so.5"});
  ASSERT_OK(MakeFolders(top / "bin"));
  std::filesystem::copy_file("/bin/true", top / "bin/ollama");
  ExpectVerdicts(top / "bin/ollama", PathOfKernels(rocm),
                 rocm / "libroctx64.so.4");
}

TEST_F(ShapedTest, APytorchWheel) {
  const Path venv = folder_.path() / "venv";
  const Path lib = venv / "lib/python3.13/site-packages/torch/lib";
  PutRocm(lib, {"rocblas", "hipblaslt", "rocrand"});
  for (const std::string& name : NamesIn(lib)) {
    const size_t end = name.find(".so.");
    if (end == std::string::npos) continue;
    ASSERT_OK(ReadLink(lib / name).ok()
                  ? RemoveFile(lib / name)
                  : Rename(lib / name, lib / name.substr(0, end + 3)));
  }
  // The wheel's build gives the runtime's own need that name too.
  ASSERT_THAT(
      *RunProcess({{"patchelf", "--replace-needed", "libhsa-runtime64.so.1",
                    "libhsa-runtime64.so", lib / "libamdhip64.so"}}),
      ExitsWith(0));
  PutEngine(lib / "libtorch_hip.so", {"librocblas.so", "libhipblaslt.so",
                                      "librocrand.so", "libamd_comgr.so"});
  ASSERT_OK(fixtures::Put(lib / "../version.py", "hip: str = '7.2.53211'\n"));
  ASSERT_OK(fixtures::Put(venv / "pyvenv.cfg", "home = /usr/bin\n"));
  ExpectVerdicts(venv, PathOfKernels(lib), lib / "libroctx64.so");
}

}  // namespace
}  // namespace gfxdepot::tests
