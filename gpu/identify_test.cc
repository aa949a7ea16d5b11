#include "gpu/identify.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "testing/matchers.h"

namespace gfxdepot::gpu {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

// "gfx1030,gfx1152|gfx1153,?" for a known, an ambiguous and an unknown GPU.
std::string Verdicts(const v1::DeviceList& list) {
  std::vector<std::string> verdicts;
  for (const v1::Device& device : list.devices()) {
    verdicts.push_back(device.processor() +
                       absl::StrJoin(device.candidates(), "|"));
    if (verdicts.back().empty()) verdicts.back() = "?";
  }
  return absl::StrJoin(verdicts, ",");
}

void ExpectNames(const Cases& cases, const Tables& tables = Tables::Builtin()) {
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(Verdicts(IdentifyName(text, tables)), expected) << text;
  }
}

v1::DeviceList Report(absl::string_view text) {
  return Identify(text, Tables::Builtin()).value().list;
}

TEST(NameTest, TakesNamesAsToolsAndPeopleWriteThem) {
  ExpectNames({
      {"AMD Radeon\u2122 RX 7600 XT", "gfx1102"},
      {"rx6700xt", "gfx1031"},
      {"7900xtx", "gfx1100"},
      {"780m", "gfx1103"},
      {"Radeon 9070", "gfx1201"},
      {"AMD Radeon(TM) RX 6500M [ZLUDA]", "gfx1034"},
      {"AMD Radeon RX 7900 Series", "gfx1100"},
      {"AMD_Radeon_PRO_W7800_48GB", "gfx1100"},
      {"Radeon W6800", "gfx1030"},
      {"Sapphire PULSE Radeon RX 6750 GRE 10G", "gfx1032"},
      {"ASUS ROG Strix RX 6700 XT OC", "gfx1031"},
      {"Strix RX 580", "gfx803"},
      {"AMD Instinct MI300X VF", "gfx942"},
      {"Instinct MI-250", "gfx90a"},
      {"AMD Radeon RX 6600 (radeonsi, navi23, LLVM 15.0.7, DRM 3.49)",
       "gfx1032"},
      {"AMD Radeon Graphics (RADV GFX1103_R1)", "gfx1103"},
      {"AMD Radeon Graphics (RADV RAPHAEL_MENDOCINO)", "gfx1036"},
      {"Vega 10 XTX [Radeon Vega Frontier Edition]", "gfx900"},
      {"Vega 10 [Instinct MI25/MI25x2/V340/V320]", "gfx900"},
      {"Vega 20 [Radeon Pro Vega 20]", "gfx906"},
      {"Radeon Vega 10 Graphics", "gfx902"},
      {"Renoir [Radeon RX Vega 6 (Ryzen 4000/5000 Mobile Series)]", "gfx90c"},
      {"Krackan [Radeon 840M / 860M Graphics]", "gfx1152"},
      {"Krackan2", "gfx1153"},
      {"Hawaii PRO [Radeon R9 290/390]", "gfx701"},
      {"Tonga PRO [Radeon R9 285/380]", "gfx802"},
      {"gfx90a:xnack-", "gfx90a"},
      {"gfx1499", "gfx1499"},
  });
}

TEST(NameTest, ASuffixMakesAnotherCard) {
  ExpectNames({{"RX 6800", "gfx1030"},
               {"RX 6800M", "gfx1031"},
               {"RX 6800 S", "gfx1032"},
               {"RX 7700S", "gfx1102"},
               {"RX 550", "gfx803"},
               {"RX 5500", "gfx1012"},
               {"Radeon Pro 5600M", "gfx1011"},
               {"Radeon RX 7800S", "?"},
               {"Radeon RX 9070M XT", "?"},
               {"Radeon RX 7700 XTX", "?"},
               {"AMD Radeon HD 6800 Series", "?"},
               {"AMD Radeon HD 7600M Series", "?"},
               {"Thames [Radeon HD 7500M/7600M Series]", "?"},
               {"RV200 [Radeon 7500/7500 LE]", "?"},
               {"AMD Radeon R9 200 Series", "?"}});
}

TEST(NameTest, ASharedNameGivesCandidatesAndAWayToFindOut) {
  ExpectNames({{"AMD Radeon 840M Graphics", "gfx1152|gfx1153"},
               {"RX 6750 GRE", "gfx1031|gfx1032"},
               {"5600M", "gfx1010|gfx1011"},
               {"Vega 8", "gfx902|gfx90c"},
               {"Radeon Pro Vega 20", "gfx904|gfx906"},
               {"RX 6600 or RX 7600", "gfx1032|gfx1102"},
               {"AMD Radeon(TM) Graphics", "?"}});
  EXPECT_THAT(IdentifyName("Radeon 840M", Tables::Builtin()).devices(0).notes(),
              Contains(HasSubstr("lspci -nn")));
}

TEST(NameTest, ReadsPciIds) {
  ExpectNames({{"1002:73DF", "gfx1031"},
               {"0x744c", "gfx1100"},
               {"15bf", "gfx1103"},
               {"1681:c8", "gfx1035"},
               {R"(PCI\VEN_1002&DEV_7480&SUBSYS_00000000&REV_CF)", "gfx1102"},
               {"pci:v00001002d000067B1sv00001002", "gfx701"},
               {"Radeon 840M [1002:1902]", "gfx1153"},
               {"1002:ffff", "?"},
               {"10de:744c", ""},
               {"6900", ""}});
}

TEST(NameTest, ACpuCountsOnlyIfItsNameTellsItsGpu) {
  ExpectNames({
      {"AMD Ryzen 5 3500U with Radeon Vega Mobile Gfx", "gfx902"},
      {"AMD Ryzen 7 PRO 4750G with Radeon Graphics", "gfx90c"},
      {"AMD Ryzen 7 7730U with Radeon Graphics", "gfx90c"},
      {"AMD Ryzen 7 7735HS with Radeon Graphics", "gfx1035"},
      {"AMD Ryzen 9 7945HX3D with Radeon Graphics", "gfx1036"},
      {"AMD Ryzen 9 7940HX with Radeon Graphics", "gfx1036"},
      {"Ryzen 9 7940HS", "gfx1103"},
      {"AMD Ryzen Z1 Extreme", "gfx1103"},
      {"AMD Ryzen AI 5 340 w/ Radeon 840M", "gfx1152"},
      {"AMD RYZEN AI MAX+ PRO 395", "gfx1151"},
      {"AMD Ryzen 5 5600XT 6-Core Processor", ""},
      {"AMD Ryzen 7 7435HS", ""},
      {"AMD Ryzen 5 7600 6-Core Processor", ""},
      {"Ryzen 7 5800X3D, RX 6800", "gfx1030"},
  });
}

TEST(NameTest, SkipsWhatIsNoAmdGpu) {
  ExpectNames({{"NVIDIA GeForce GTX 780M", ""},
               {"Intel(R) Arc(TM) A770", ""},
               {"[AMD/ATI] Navi 21/23 HDMI/DP Audio Controller", ""},
               {"[AMD] Strix Neural Processing Unit", ""},
               {"gfx11-generic", ""},
               {"\xff\xfe\xfd", ""},
               {"", ""}});
}

TEST(NameTest, KnowsTheCardsThatAnAdminAdds) {
  v1::GpuRules rules;
  v1::AddedProduct& product = *rules.add_products();
  product.set_name("AMD Radeon RX 10900 XT");
  product.set_pci_id("1002:7abc");
  product.set_processor("gfx1400");
  ASSERT_OK_AND_ASSIGN(const Tables tables, Tables::With(rules));
  ExpectNames({{"rx 10900xt", "gfx1400"}, {"0x7abc", "gfx1400"}}, tables);
  product.set_name("AMD Radeon Graphics");
  product.clear_pci_id();
  EXPECT_THAT(Tables::With(rules), StatusIs(absl::StatusCode::kInvalidArgument,
                                            HasSubstr("PCI id")));
}

// An RX 6650 XT under an override, between an APU's CPU, its GPU and its NPU.
constexpr char kRocminfo[] = R"(ROCk module is loaded
Agent 1
  Name:                    AMD Ryzen 7 8700G w/ Radeon 780M Graphics
  Marketing Name:          AMD Ryzen 7 8700G w/ Radeon 780M Graphics
  Vendor Name:             CPU
  Node:                    0
  Device Type:             CPU
  Chip ID:                 0(0x0)
Agent 2
  Name:                    gfx1030
  Uuid:                    GPU-XX
  Marketing Name:          AMD Radeon RX 6650 XT
  Vendor Name:             AMD
  Node:                    1
  Device Type:             GPU
  Chip ID:                 29679(0x73ef)
  BDFID:                   768
  Internal Node ID:        1
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx1030
    ISA 2
      Name:                    amdgcn-amd-amdhsa--gfx10-3-generic
Agent 3
  Name:                    gfx1103
  Marketing Name:          AMD Radeon 780M
  Vendor Name:             AMD
  Node:                    2
  Device Type:             GPU
  Chip ID:                 5567(0x15bf)
      Name:                    amdgcn-amd-amdhsa--gfx1103
Agent 4
  Name:                    aie2
  Marketing Name:          RyzenAI-npu1
  Device Type:             DSP
)";

constexpr char kHipInfo[] = R"(device#                           0
Name:                             AMD Radeon RX 6650 XT
pciBusID:                         3
pciDeviceID:                      0
gcnArchName:                      gfx1032
peers:
non-peers:                        device#0 device#1
device#                           1
Name:                             AMD Radeon(TM) Graphics
pciBusID:                         16
gcnArchName:                      gfx1103
peers:
)";

constexpr char kAmdSmi[] = R"(GPU: 0
    ASIC:
        MARKET_NAME: 0x73ef
        VENDOR_ID: 0x1002
        SUBVENDOR_ID: 0x1da2
        DEVICE_ID: 0x73ef
    VBIOS:
        NAME: NAVI23 XT
GPU: 1
    ASIC:
        MARKET_NAME: AMD Radeon Graphics
        TARGET_GRAPHICS_VERSION: gfx1103
)";

constexpr char kAmdSmiJson[] = R"([{"gpu": 0, "asic": {
"market_name": "Navi 23", "vendor_id": "0x1002", "device_id": "0x73ef"}},
{"gpu": 1, "asic": {"market_name": "N/A", "device_id": "0x15bf"}}]
)";

constexpr char kRocmSmi[] = R"(GPU[0]  : Card Series:  AMD Radeon RX 6650 XT
GPU[0]  : Card Model:  0x73ef
GPU[0]  : GFX Version:  gfx1032
GPU[1]  : Card Series:  N/A
GPU[1]  : Card Model:  0x15bf
GPU[1]  : GFX Version:  gfx11003
)";

constexpr char kLspci[] =
    R"(00:00.0 Host bridge: Advanced Micro Devices, Inc. [AMD] Phoenix Root Complex
01:00.0 VGA compatible controller: ASPEED Technology, Inc. ASPEED Graphics Family (rev 41)
02:00.0 PCI bridge: Advanced Micro Devices, Inc. [AMD/ATI] Navi 10 XL Downstream Port of PCI Express Switch
03:00.0 VGA compatible controller: Advanced Micro Devices, Inc. [AMD/ATI] Navi 23 [Radeon RX 6650 XT / 6700S / 6800S] (rev c1)
03:00.1 Audio device: Advanced Micro Devices, Inc. [AMD/ATI] Navi 21/23 HDMI/DP Audio Controller
10:00.0 Display controller: Advanced Micro Devices, Inc. [AMD/ATI] Device 15bf (rev 06)
	Subsystem: Advanced Micro Devices, Inc. [AMD/ATI] Device 744c
)";

constexpr char kKfd[] = R"(cpu_cores_count 16
simd_count 0
gfx_target_version 0
device_id 0
cpu_cores_count 0
simd_count 64
gfx_target_version 100302
vendor_id 4098
device_id 29679
cpu_cores_count 0
simd_count 24
vendor_id 4098
device_id 5567
)";

constexpr char kEnumerator[] = "gfx000\ngfx1032\ngfx1103\n";

std::string Utf16(absl::string_view ascii) {
  std::string wide = "\xff\xfe";
  for (const char letter : ascii) wide += {letter, '\0'};
  return wide;
}

TEST(ReportTest, EveryToolSurvivesEveryWayOfPasting) {
  for (const char* report : {kRocminfo, kHipInfo, kAmdSmi, kAmdSmiJson,
                             kRocmSmi, kLspci, kKfd, kEnumerator}) {
    const auto breaks = [&](const char* with) {
      return absl::StrReplaceAll(report, {{"\n", with}});
    };
    for (const std::string& pasted :
         {breaks("\n"), breaks("\r\n"), breaks("\r"), breaks(" "), breaks(""),
          breaks("\\n"), "> " + breaks("\n> "), "> " + breaks(" > "),
          "\xef\xbb\xbfHere it is:\n```\n" + breaks("\n\n") + "```",
          absl::StrReplaceAll(report, {{" ", "\u00a0"}}),
          absl::StrJoin(
              absl::StrSplit(report, absl::ByAnyChar(" \n"), absl::SkipEmpty()),
              " "),
          Utf16(breaks("\r\n"))}) {
      EXPECT_EQ(Verdicts(Report(pasted)), "gfx1032,gfx1103") << pasted;
    }
  }
}

std::string Grep(absl::string_view text, const std::vector<std::string>& any) {
  std::string kept;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    if (std::ranges::any_of(any, [&](const std::string& word) {
          return line.find(word) != line.npos;
        })) {
      absl::StrAppend(&kept, line, "\n");
    }
  }
  return kept;
}

TEST(ReportTest, ReadsWhatAGrepLeft) {
  for (const std::string& text :
       {Grep(kRocminfo, {"Name"}), Grep(kRocminfo, {"Marketing"}),
        Grep(kRocminfo, {"Marketing", "gfx"}), Grep(kRocminfo, {"Chip"}),
        Grep(kHipInfo, {"Name"}), Grep(kHipInfo, {"gfx"}),
        Grep(kLspci, {"ATI"}), Grep(kKfd, {"device_id"})}) {
    EXPECT_EQ(Verdicts(Report(text)), "gfx1032,gfx1103") << text;
  }
  EXPECT_EQ(Verdicts(Report(Grep(kRocminfo, {"gfx"}))), "gfx1030,gfx1103");
}

TEST(ReportTest, CutShortAnywhereItInventsNothing) {
  for (const absl::string_view report : {kHipInfo, kAmdSmi, kKfd, kRocminfo}) {
    for (size_t size = 0; size < report.size(); ++size) {
      const v1::DeviceList list = Report(report.substr(0, size));
      ASSERT_LE(list.devices_size(), 2) << size;
      for (int i = 0; i < list.devices_size(); ++i) {
        // Until its name comes, nothing gives the override away.
        EXPECT_THAT(list.devices(i).processor(),
                    testing::AnyOf("", i == 0 ? "gfx1032" : "gfx1103",
                                   list.devices(i).reported_target()))
            << report.substr(0, size);
      }
    }
  }
}

TEST(ReportTest, TellsOfALikelyOverride) {
  const v1::Device device = Report(kRocminfo).devices(0);
  EXPECT_EQ(device.reported_target(), "gfx1030");
  EXPECT_EQ(device.pci_address(), "0000:03:00.0");
  EXPECT_EQ(device.node(), 1);
  EXPECT_THAT(device.notes(), Contains(HasSubstr("GFX_VERSION=10.3.0")));
  EXPECT_EQ(Verdicts(Report("Name: gfx1100\nMarketing Name: Radeon 840M\n")),
            "gfx1152|gfx1153");
}

TEST(ReportTest, SeveralToolsListEachGpuOnce) {
  EXPECT_EQ(Verdicts(Report(absl::StrCat(kLspci, kRocminfo, kAmdSmi, kKfd))),
            "gfx1032,gfx1103");
  EXPECT_EQ(Verdicts(Report(Grep(kRocminfo, {"gfx"}) + kLspci)),
            "gfx1032,gfx1103");
}

TEST(ReportTest, ReadsLogsButNotTheArchsOfTheirFiles) {
  EXPECT_EQ(Verdicts(Report(
                "HSA_OVERRIDE_GFX_VERSION=10.3.0\n"
                "  Device 0: AMD Radeon RX 6700 XT, gfx1030 (0x1030), VMM: no\n"
                "\"/opt/rocm/lib/rocblas/library/TensileLibrary_gfx900.dat\"\n"
                "supported types are [gfx1100 gfx1101] only\n")),
            "gfx1031");
}

TEST(ReportTest, ReadsOldReleasesAndRelatedTools) {
  for (const auto& [text, expected] : Cases{
           {"GPU[0] : GFX Version: gfx9010\nGPU[1] : GFX Version: gfx11003",
            "gfx90a,gfx1103"},
           {"GPU[0] : Card series: Navi 23\nGPU[0] : Card model: 0x1636",
            "gfx1032"},
           {"GPU[0] : Device Name: Navi 32\nGPU[0] : Device ID: 0x747e\n"
            "GPU[0] : Subsystem ID: 0x1636\nGPU[0] : Card Series: Navi 32",
            "gfx1101"},
           {"Name: gfx1030\nDevice Type: GPU\nChip ID: 29695", "gfx1032"},
           {"0: gfx_target_version=0\n1: gfx_target_version=100301", "gfx1031"},
           {"Vendor:\tAdvanced Micro Devices, Inc. [AMD/ATI]\n"
            "Device:\tNavi 22\nSDevice:\tRadeon RX 6700",
            "gfx1031"},
           {"03:00.0 Display controller: Advanced Micro Devices, Inc. "
            "[AMD/ATI]\nNavi 24 (rev c1)",
            "gfx1034"},
           {"(name='AMD Radeon Graphics', major=11, gcnArchName='gfx1150', "
            "x=1)",
            "gfx1150"},
           {"Device Name  gfx1010:xnack-\nDevice Board Name (AMD)  Radeon RX "
            "5700\nDevice PCI-e ID (AMD)  0x731f\nDevice Name  gfx1010",
            "gfx1010"},
           {"not supported (types:[gfx1030 gfx1100]) gpu_type=gfx1103",
            "gfx1103"}}) {
    EXPECT_EQ(Verdicts(Report(text)), expected) << text;
  }
}

TEST(ReportTest, SaysThatAnEmptyReportIsEmpty) {
  EXPECT_THAT(Report("\r\n").notes(), Contains(HasSubstr("is empty")));
}

TEST(ReportTest, RefusesWhatNoMachinePrints) {
  std::string report;
  for (int i = 0; i < 2000; ++i) report += "Name: gfx942\n";
  EXPECT_THAT(Identify(report, Tables::Builtin()).status(),
              StatusIs(absl::StatusCode::kOutOfRange, HasSubstr("1024")));
}

}  // namespace
}  // namespace gfxdepot::gpu
