// The model of sightings, and what a text shows beside its GPUs.

#include "absl/strings/str_cat.h"
#include "gpu/census.h"
#include "gpu/identify.h"
#include "testing/matchers.h"

namespace gfxdepot::gpu {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Target Arch(absl::string_view name) { return Target::Parse(name).value(); }

std::vector<std::string> Counted(const std::vector<Sighting>& sightings,
                                 const OverrideFacts& facts = {}) {
  const Census census =
      TakeCensus(sightings, facts, Tables::Builtin()).value_or(Census());
  std::vector<std::string> processors;
  processors.reserve(census.gpus.size());
  for (const Sighting& gpu : census.gpus) {
    processors.push_back(Weigh(gpu, Tables::Builtin()).processor());
  }
  return processors;
}

TEST(CensusTest, SightingsThatAgreeAreOneGpuInAnyOrder) {
  const std::vector<Sighting> all = {{.printed = Arch("gfx1031")},
                                     {.name = "RX 6700 XT"},
                                     {.name = "AMD Radeon Graphics"},
                                     {.device_id = 0x73df},
                                     {.name = "Navi 22"}};
  std::vector<size_t> order = {0, 1, 2, 3, 4};
  do {
    std::vector<Sighting> shuffled;
    shuffled.reserve(order.size());
    for (const size_t i : order) shuffled.push_back(all[i]);
    ASSERT_THAT(Counted(shuffled), ElementsAre("gfx1031"));
  } while (std::ranges::next_permutation(order).found);
}

TEST(CensusTest, OnlyASeatOrAnAddressTellsTwinsApart) {
  EXPECT_EQ(Counted({{.name = "MI50"}, {.name = "MI50"}}).size(), 1);
  EXPECT_EQ(Counted({{.name = "MI50", .seat = Seat{"a", 0}},
                     {.name = "MI50", .seat = Seat{"b", 1}}})
                .size(),
            1);
  EXPECT_EQ(Counted({{.name = "MI50", .seat = Seat{"a", 0}},
                     {.name = "MI50", .seat = Seat{"a", 1}}})
                .size(),
            2);
  EXPECT_EQ(Counted({{.name = "MI50", .pci_address = "0001:00:00.0"},
                     {.name = "MI50", .pci_address = "0002:00:00.0"}})
                .size(),
            2);
}

TEST(CensusTest, AGpuThatIsRenumberedIsStillOne) {
  EXPECT_THAT(Counted({{.name = "780M", .seat = Seat{"a", 0}},
                       {.name = "RX 7600", .seat = Seat{"a", 1}},
                       {.name = "RX 7600", .seat = Seat{"a", 0}}}),
              ElementsAre("gfx1103", "gfx1102"));
}

TEST(CensusTest, AWeakSightingCountsOnlyAlone) {
  for (const Sighting& weak :
       {Sighting{.name = "Ryzen 7 7840HS", .strength = Strength::kImplied},
        Sighting{.name = "Phoenix", .strength = Strength::kPassing},
        Sighting{.printed = Arch("gfx1103"), .strength = Strength::kClaimed}}) {
    EXPECT_THAT(Counted({weak}), ElementsAre("gfx1103"));
    EXPECT_THAT(Counted({weak, {.name = "RX 6800"}}), ElementsAre("gfx1030"));
  }
}

TEST(CensusTest, ACpuNamesAGpuWithAStockNameButNotOneWithAnArch) {
  const Sighting cpu = {.name = "Ryzen 7 5800H",
                        .strength = Strength::kImplied};
  EXPECT_THAT(Counted({cpu, {.name = "AMD Radeon(TM) Graphics"}}),
              ElementsAre("gfx90c"));
  EXPECT_THAT(
      Counted({cpu, {.printed = Arch("gfx1201"), .name = "Radeon Graphics"}}),
      ElementsAre("gfx1201"));
}

TEST(CensusTest, AnArchIsANamedGpusOnlyIfAnOverrideCouldExplainIt) {
  const Sighting card = {.name = "RX 6600"};
  EXPECT_THAT(Counted({card, {.printed = Arch("gfx1030")}}),
              ElementsAre("gfx1032"));
  EXPECT_THAT(
      Counted({card, {.printed = Arch("gfx1030")}}, {.possible = false}),
      ElementsAre("gfx1032", "gfx1030"));
  EXPECT_THAT(Counted({card, {.printed = Arch("gfx1036")}}),
              ElementsAre("gfx1032", "gfx1036"));
  EXPECT_THAT(Counted({card, {.printed = Arch("gfx1100")}}),
              ElementsAre("gfx1032", "gfx1100"));
  EXPECT_THAT(Counted({card, {.printed = Arch("gfx1100")}},
                      {.shown = Arch("gfx1100").processor()}),
              ElementsAre("gfx1032"));
}

Reading Read(absl::string_view text) {
  return Identify(text, Tables::Builtin()).value();
}

TEST(ReadingTest, TellsTheRuntimesOrderFromThatOfTheLines) {
  const std::string two = "Device 1: Radeon 780M\nDevice 0: Radeon RX 7600\n";
  EXPECT_TRUE(Read(two).runtime_order);
  EXPECT_EQ(Read(two).list.devices(0).processor(), "gfx1102");
  EXPECT_TRUE(Read("Name: gfx1102\nName: gfx1103\n").runtime_order);
  for (const std::string& text : std::vector<std::string>{
           "HIP_VISIBLE_DEVICES=2,1\n" + two, two + "GPU: Radeon RX 580",
           "Device 1: Radeon 780M", "Radeon 780M\nRadeon RX 7600",
           "ggml_vulkan: 0 = AMD Radeon 780M",
           "03:00.0 Display controller: [AMD/ATI] Navi 24"}) {
    EXPECT_FALSE(Read(text).runtime_order) << text;
  }
}

TEST(ReadingTest, TellsWhereTheTextComesFrom) {
  const auto origin = [](absl::string_view text) {
    const Reading reading = Read(text);
    return absl::StrCat(reading.os, "|", reading.program, "|",
                        reading.program_version, "|", reading.rocm_version, "|",
                        reading.hip_version);
  };
  EXPECT_EQ(origin("source=routes.go:1 msg=\"Listening on [::]:1 (version "
                   "0.6.2)\"\nsource=amd_windows.go:2 library=rocm driver=6.2 "
                   "ggml_cuda_init"),
            "windows|Ollama|0.6.2||6.2");
  EXPECT_EQ(origin("pytorch version: 2.5.1+rocm6.2\nComfyUI version: 0.3.10"),
            "linux|ComfyUI|0.3.10|6.2|");
  EXPECT_EQ(origin("ROCm version: (7, 1)\nSet vram state to: NORMAL_VRAM"),
            "|ComfyUI||7.1|");
  EXPECT_EQ(origin("ggml_abort in /opt/rocm-6.4.1/lib/libamdhip64.so.6"),
            "linux|llama.cpp||6.4.1|6");
  EXPECT_EQ(origin("WSL environment detected.\nPS C:\\> wsl.exe"), "linux||||");
  EXPECT_EQ(origin("RX 6600"), "||||");
}

TEST(ReadingTest, SaysThatThePackIsForAnotherArch) {
  const Reading reading = Read(
      "msg=\"amdgpu is not supported\" gpu=0 gpu_type=gfx1034 "
      "supported_types=[gfx1032]");
  EXPECT_THAT(reading.causes,
              ElementsAre(HasSubstr("code for gfx1032, and not for gfx1034")));
  EXPECT_THAT(reading.list.notes(), ElementsAre(reading.causes[0]));
}

TEST(ReadingTest, KeepsThePackThatServesAnotherGpu) {
  EXPECT_THAT(Read("gpu=0 gpu_type=gfx1036 supported_types=[gfx1100]\n"
                   "gpu=1 gpu_type=gfx1100")
                  .causes,
              ElementsAre(HasSubstr("hide the gfx1036")));
}

TEST(ReadingTest, BlamesAFoldersNameOnlyAfterAnError) {
  const std::string log =
      "loaded /srv/gfx1100/a.so\nDevice 0: Radeon RX 7600\n";
  EXPECT_THAT(Read(log).causes, IsEmpty());
  EXPECT_THAT(Read(log + "ROCm error: invalid device function").causes,
              ElementsAre(HasSubstr("is for gfx1100, and not for gfx1102")));
}

TEST(ReadingTest, GenericCodeServesItsFamily) {
  EXPECT_THAT(Read("GPU: Radeon 780M\ntargets: gfx11-generic, gfx900").causes,
              IsEmpty());
}

TEST(ReadingTest, TellsOfAnOverride) {
  const Reading inferred = Read("Device 0: AMD Radeon RX 6600, gfx1030");
  EXPECT_EQ(inferred.override_processor, Arch("gfx1030").processor());
  EXPECT_THAT(inferred.causes, ElementsAre(HasSubstr("Remove this variable")));
  EXPECT_THAT(
      Read("HSA_OVERRIDE_GFX_VERSION=11.0.0 ./run\nGPU: Radeon RX 6600").causes,
      ElementsAre(HasSubstr("not safe")));
  EXPECT_THAT(Read("C:\\> set HSA_OVERRIDE_GFX_VERSION=10.3.0").causes,
              ElementsAre(HasSubstr("does nothing on Windows")));
  EXPECT_THAT(Read("HSA_OVERRIDE_GFX_VERSION=gfx1030 ./run").causes,
              ElementsAre(HasSubstr("three numbers")));
  for (const char* unset : {"map[HSA_OVERRIDE_GFX_VERSION: HOST:1.2.3]",
                            "# export HSA_OVERRIDE_GFX_VERSION=10.3.0"}) {
    EXPECT_EQ(Read(unset).override_processor, std::nullopt) << unset;
  }
}

TEST(ReadingTest, BlamesAnOverrideOnlyForTheGpuThatShowsIt) {
  EXPECT_THAT(Read("Device 0: Radeon RX 6600, gfx1030\n"
                   "Device 1: Radeon RX 7900 XT, gfx1100")
                  .causes,
              ElementsAre(HasSubstr("the gfx1032 runs code for gfx1030")));
}

TEST(ReadingTest, DoubtsAnArchThatTheOverrideGave) {
  const v1::Device device =
      Read(
          "HSA_OVERRIDE_GFX_VERSION=10.3.0\nDevice 0: AMD Radeon Graphics, "
          "gfx1030")
          .list.devices(0);
  EXPECT_EQ(device.processor(), "");
  EXPECT_THAT(device.candidates(),
              AllOf(Contains("gfx1030"), Contains("gfx1035")));
}

TEST(ReadingTest, NamesOtherCauses) {
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{
           {"Unable to open /dev/kfd read-write: Permission denied", "render"},
           {"ROCk module is NOT loaded", "driver is not loaded"},
           {"kfd: skipped device 1002:67df, PCI rejects atomics", "atomics"},
           {"AssertionError: Torch not compiled with CUDA", "ROCm build"},
           {"libhipblas.so.2: cannot open shared object file", "is missing"},
           {"RuntimeError: No HIP GPUs are available", "sees no GPU"},
           {"GPU: Radeon RX 6500 XT (gfx1034)\narch: gfx1033", "misjudged"}}) {
    EXPECT_THAT(Read(text).causes, ElementsAre(HasSubstr(cause))) << text;
  }
}

TEST(ReadingTest, ALogWithNoGpuLeavesOpenWhatWouldHelp) {
  const Reading reading =
      Read("msg=\"inference compute\" id=cpu library=cpu name=libnvidia-ml.so");
  EXPECT_EQ(reading.absence, Absence::kNotShown);
  EXPECT_THAT(reading.causes, ElementsAre(HasSubstr("Libraries for another")));
  EXPECT_THAT(reading.list.notes(), Each(Not(HasSubstr("no library"))));
}

TEST(ReadingTest, SaysWhyThereIsNoDevice) {
  EXPECT_EQ(Read("RX 6600").absence, Absence::kNone);
  EXPECT_EQ(Read(" \n").absence, Absence::kEmptyText);
  EXPECT_EQ(Read("voodoo 3").absence, Absence::kUnknownName);
  EXPECT_EQ(Read("Ryzen 5 5600X").absence, Absence::kCpuOnly);
  EXPECT_EQ(Read("rtx 4070").other_vendor, "NVIDIA");
  EXPECT_EQ(Read("Intel(R) Arc(TM) A770").other_vendor, "Intel");
  for (const char* text :
       {"bash: rocminfo: command not found", "zsh: command not found: rocminfo",
        "Command 'rocminfo' not found, but can be installed with:",
        "sh: 1: rocminfo: not found",
        "'rocminfo' is not recognized as an internal or external command",
        "rocminfo : The term 'rocminfo' is not recognized as the name of"}) {
    EXPECT_EQ(Read(text).absence, Absence::kCommandNotFound) << text;
    EXPECT_EQ(Read(text).missing_command, "rocminfo") << text;
  }
}

}  // namespace
}  // namespace gfxdepot::gpu
