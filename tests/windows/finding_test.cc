// Finding GPUs, and the programs that use them.

#include "proto/probe.pb.h"
#include "tests/windows/pc.h"

namespace gfxdepot::tests {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Property;
using ::testing::UnorderedElementsAre;

using Probe = WindowsPc;

TEST_F(Probe, FindsACardWithNoHip) {
  RemoveDriversHip();
  const auto report = Ask<v1::ProbeReport>({"probe"});
  ASSERT_EQ(report.devices_size(), 1);
  EXPECT_EQ(report.devices(0).processor(), "gfx1103");
  EXPECT_EQ(report.devices(0).pci_id(), "1002:15bf");
  EXPECT_TRUE(report.devices(0).integrated());
  EXPECT_EQ(report.profile().os(), "windows");
  EXPECT_THAT(report.runtimes(), IsEmpty());
}

TEST_F(Probe, TakesTheOrderAndAnUnknownCardsProcessorFromHip) {
  PlugIn(
      {{"gfx1030", "FFF0", "A card of next year"}, kRadeon7900, kRadeon780M});
  const auto report = Ask<v1::ProbeReport>({"probe"});
  const auto is = [](const char* processor) {
    return Property(&v1::Device::processor, processor);
  };
  EXPECT_THAT(report.devices(),
              ElementsAre(is("gfx1030"), is("gfx1100"), is("gfx1103")));
  EXPECT_EQ(report.devices(0).pci_id(), "1002:fff0");
  EXPECT_THAT(report.runtimes(0).path(), HasSubstr("system32"));
  EXPECT_THAT(Do({"validate"}), ExitsWith(0));
}

TEST_F(Probe, AsksAProgramsHipIfTheDriverHasNone) {
  RemoveDriversHip();
  PlugIn({{"gfx1103", "FFF0", "A card of next year"}});
  InstallOllama(work_ / "elsewhere");
  EXPECT_THAT(Do({"fix", "elsewhere", "--from", ForWindows(Pack()), "--yes"}),
              ExitsWith(0, "as proven"));
  InstallOllama(ollama_);
  EXPECT_EQ(Ask<v1::ProbeReport>({"probe"}).devices(0).processor(), "gfx1103");
}

class Programs : public WindowsPc {
 protected:
  Path InstallSdk(const std::string& version) const {
    Path bin = disk_ / "Program Files/AMD/ROCm" / version / "bin";
    InstallRocblas(bin);
    Copy(Built("program.exe"), bin / "hipInfo.exe");
    return bin;
  }

  ProcessResult FixWithPack(const Path& program) const {
    return Do(
        {"fix", ForWindows(program), "--from", ForWindows(Pack()), "--yes"});
  }
};

TEST_F(Programs, AreFoundWhereTheyAreInstalledAndEachIsFixed) {
  const Path sdk = InstallSdk("6.2");
  const Path backends = home_ / ".lmstudio/extensions/backends";
  const Path vendor = backends / "vendor/win-llama-rocm-vendor-v6/bin";
  InstallRocblas(vendor);
  Copy(Built("ggml-hip.dll"),
       backends / "llama.cpp-win-x86_64-amd-rocm-avx2-1.50.2/ggml-hip.dll");
  const Path python = home_ / "ComfyUI_windows_portable/python_embeded";
  const Path site = python / "Lib/site-packages";
  const Path wheel = site / "_rocm_sdk_libraries_custom/bin";
  Copy(Built("program.exe"), python / "python.exe");
  Copy(Built("ggml-hip.dll"), site / "torch/lib/torch_hip.dll");
  Copy(Built("amdhip64_6.dll"), site / "_rocm_sdk_core/bin/amdhip64_6.dll");
  InstallRocblas(wheel);

  EXPECT_THAT(
      Ask<v1::Diagnosis>({"doctor"}, 1).folders(),
      UnorderedElementsAre(EndsWith("ROCm/6.2/bin"), EndsWith("vendor-v6/bin"),
                           EndsWith("libraries_custom/bin")));
  ASSERT_THAT(Do({"fix", "--from", ForWindows(Pack()), "--yes"}), ExitsWith(0));
  for (const Path& folder : {sdk, vendor, wheel}) {
    EXPECT_TRUE(Multiplies(python / "python.exe", folder)) << folder;
  }
  EXPECT_THAT(Findings(), IsEmpty());

  // A Python environment gets its variables from a hook.
  PlugIn({kRadeon780M, kRadeon7900});
  ASSERT_THAT(FixWithPack(python), ExitsWith(0));
  EXPECT_THAT(Run({{"python3", "-c",
                    "import os, site; site.addsitedir('.'); "
                    "print('sees', os.environ['HIP_VISIBLE_DEVICES'])"},
                   {},
                   {},
                   site}),
              ExitsWith(0, "sees 1"));
}

TEST_F(Programs, ZludaTakesRocblasFromTheSdkThatItsVariableNames) {
  const Path comfy = home_ / "ComfyUI-Zluda";
  Copy(Built("cublas.dll"), comfy / "zluda/cublas.dll");
  EXPECT_THAT(Findings(), ElementsAre("MISSING_LIBRARY"));

  const Path newer = InstallSdk("6.4");
  const Path named = InstallSdk("6.2");
  environment_["HIP_PATH"] = ForWindows(named.parent_path() / "");
  const auto untouched = ContentOf(newer);
  EXPECT_THAT(Findings({"zluda"}), ElementsAre("UNCOVERED_ARCH"));
  ASSERT_THAT(FixWithPack(comfy), ExitsWith(0, "as proven"));
  EXPECT_TRUE(Multiplies(named / "hipInfo.exe", named));
  EXPECT_EQ(ContentOf(newer), untouched);
}

TEST_F(Programs, OneWithNoRocmOfItsOwnTakesThatOnThePath) {
  const Path llama = work_ / "llama";
  Copy(Built("program.exe"), llama / "llama-server.exe");
  Copy(Built("ggml-hip.dll"), llama / "ggml-hip.dll");
  const Path sdk = InstallSdk("6.2");
  EXPECT_THAT(Findings({"llama"}), Contains("MISSING_LIBRARY"));
  environment_["WINEPATH"] = ForWindows(sdk);
  EXPECT_THAT(Findings({"llama"}), ElementsAre("UNCOVERED_ARCH"));
  ASSERT_THAT(FixWithPack(llama), ExitsWith(0, "as proven"));
  EXPECT_TRUE(Multiplies(llama / "llama-server.exe", llama));

  RemoveDriversHip();
  EXPECT_THAT(Do({"doctor", "llama"}), ExitsWith(1, "newest driver"));
}

}  // namespace

}  // namespace gfxdepot::tests
