// The forms in which programs and tools tell of GPUs. The texts are made up.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gpu/identify.h"
#include "testing/matchers.h"

namespace gfxdepot::gpu {
namespace {

struct Form {
  const char* name;
  // "?" is a GPU whose processor is not certain.
  const char* processors;
  const char* text;
};

std::string ProcessorsIn(absl::string_view text) {
  return absl::StrJoin(
      Identify(text, Tables::Builtin()).value().list.devices(), ",",
      [](std::string* out, const v1::Device& device) {
        out->append(device.processor().empty() ? "?" : device.processor());
      });
}

constexpr Form kForms[] = {
    {"OllamaRefusesTheIgpu", "gfx1036,gfx1101", R"log(
time=2025-04-01T09:00:00Z level=INFO source=types.go:130 msg="inference compute" id=1 library=rocm compute=gfx1101 name="AMD Radeon RX 7800 XT"
time=2025-04-01T09:00:00Z level=WARN source=amd_windows.go:138 msg="amdgpu is not supported (supported types:[gfx1030 gfx1101])" gpu_type=gfx1036 gpu=0 library=D:\new\rocm
time=2025-04-01T09:00:00Z level=DEBUG source=amd_windows.go:146 msg="amdgpu is supported" gpu=1 gpu_type=gfx1101
)log"},
    {"OllamaInTheJournal", "gfx1032", R"log(
Feb 03 08:00:01 phoenix ollama[90]: time=2025-02-03T08:00:01Z level=INFO source=routes.go:1 msg="server config" env="map[HIP_VISIBLE_DEVICES: HSA_OVERRIDE_GFX_VERSION:10.3.0 OLLAMA_DEBUG:true]"
Feb 03 08:00:01 phoenix ollama[90]: time=2025-02-03T08:00:01Z level=DEBUG source=amd_linux.go:2 msg="mapping amdgpu to drm sysfs nodes" vendor=4098 device=29695
Feb 03 08:00:01 phoenix ollama[90]: time=2025-02-03T08:00:01Z level=INFO source=types.go:3 msg="inference compute" id=0 library=rocm compute=gfx1032 name=1002:73ff
Feb 03 08:00:05 phoenix ollama[90]:   Device 0: AMD Radeon Graphics, gfx1030 (0x1030), VMM: no
Feb 03 08:00:05 phoenix ollama[90]: print_info: model type = 780M
)log"},
    {"OllamaWithTwinCards", "gfx906,gfx906", R"log(
level=INFO msg="amdgpu is supported" gpu=GPU-00aa11bb22cc33dd gpu_type=gfx906
level=INFO msg="amdgpu is supported" gpu=GPU-99aa11bb22cc33dd gpu_type=gfx906
level=INFO msg="inference compute" id=GPU-00aa11bb22cc33dd library=rocm compute=gfx906 name=1002:66a1
level=INFO msg="inference compute" id=GPU-99aa11bb22cc33dd library=rocm compute=gfx906 name=1002:66a1
)log"},
    {"OllamaWithTwoBackEnds", "gfx1201", R"log(
msg="verifying if device is supported" library=/usr/lib/ollama/rocm description="AMD Radeon Graphics" compute=gfx1201 id=GPU-0123456789abcdef pci_id=0000:2b:00.0
msg="inference compute" id=00000000-2b00-0000-0000-000000000000 library=Vulkan compute=0.0 name=Vulkan1 description="AMD Radeon RX 9070 (RADV GFX1201)" pci_id=0000:2b:00.0
ggml_vulkan: 0 = Intel(R) UHD Graphics 770 (Intel open-source Mesa driver) | uma: 1
ggml_vulkan: 1 = AMD Radeon RX 9070 (RADV GFX1201) (radv) | uma: 0
)log"},
    {"OllamaDropsADevice", "gfx1034", R"log(
level=WARN msg="dropping ROCm device, no rocblas support for gfx target" device=ROCm0 gfx_target=gfx1034 supported="[gfx1030 gfx1100]"
)log"},
    {"EarlyOllama", "gfx1012", R"log(
level=INFO source=amd_linux.go:88 msg="detected amdgpu versions [gfx1012]"
level=WARN source=amd_linux.go:114 msg="amdgpu [0] gfx1012 is not supported by /tmp/ollama1/rocm [gfx1030 gfx900]"
)log"},
    {"EarlyOllamaWithSmi", "gfx1100", R"log(
[0] ROCm device name: Navi 31 [Radeon RX 7900 XT/7900 XTX]
[0] ROCm brand: Navi 31 [Radeon RX 7900 XT/7900 XTX]
[0] ROCm subsystem name: Radeon RX 6800 XT
level=INFO source=gpu.go:109 msg="Radeon GPU detected"
)log"},
    {"LlamaCppTwice", "gfx1100,gfx1100,gfx1036", R"log(
me@strix-halo:~/build-gfx1151$ ./llama-bench -m models/Phoenix-7B.gguf
  Device 0: Radeon RX 7900 XTX, gfx1100 (0x1100), VMM: no, Wave Size: 32
  Device 1: Radeon RX 7900 XTX, gfx1100 (0x1100), VMM: no, Wave Size: 32
  Device 2: AMD Radeon Graphics, gfx1036 (0x1036), VMM: no, Wave Size: 32
llama_model_load: using device ROCm0 (Radeon RX 7900 XTX) - 24000 MiB free
llama_model_load: using device ROCm1 (Radeon RX 7900 XTX) - 24000 MiB free
  Device 0: Radeon RX 7900 XTX, gfx1100 (0x1100), VMM: no, Wave Size: 32
)log"},
    {"ABuild", "", R"log(
$ cmake -B build -DGGML_HIP=ON -DAMDGPU_TARGETS=gfx1030
-- GPU_TARGETS: gfx906;gfx1100
clang++ --offload-arch=gfx1101 -c mmq.cu
2 errors generated when compiling for gfx1101.
export PYTORCH_ROCM_ARCH="gfx1102"
pip install rocm-sdk-libraries-gfx1151 --index-url https://example.com/v2/gfx1151/
)log"},
    {"KoboldcppTripsOnTheIgpu", "gfx1032,gfx1036", R"log(
Welcome to KoboldCpp - Version 1.70.yr0-ROCm
  Device 0: AMD Radeon RX 6600, compute capability 10.3, VMM: no
rocBLAS error: Cannot read C:\Temp\_MEI1\/library/TensileLibrary.dat: No such file or directory for GPU arch : gfx1036
 List of available TensileLibrary Files :
"C:\Temp\_MEI1\/library\TensileLibrary_lazy_gfx1032.dat"
"C:\Temp\_MEI1\/library\TensileLibrary_lazy_gfx906.dat"
)log"},
    {"LmStudioSurvey", "gfx1031", R"log(
{"cpuInfo": {"name": "AMD Ryzen 7 5700G with Radeon Graphics"},
 "gpuInfo": [{
   "name": "AMD Radeon RX 6750 XT",
   "deviceId": 0,
   "otherInfo": {"deviceLUIDValid": "true", "vendorID": "4098"}}],
 "gpu": {"make": "AMD", "targets": [
   "gfx1030",
   "gfx1100"
 ]}}
)log"},
    {"ComfyUiUnderAnOverride", "gfx1010", R"log(
pytorch version: 2.4.0+rocm6.1
AMD arch: gfx1030
Device: cuda:0 AMD Radeon RX 5700 XT : native
- Name: cuda:0 AMD Radeon RX 5700 XT : native
)log"},
    {"ComfyUiWithAStockName", "gfx1103", R"log(
AMD arch: gfx1103
Device: cuda:0 AMD Radeon(TM) Graphics : native
)log"},
    {"Zluda", "gfx1102", R"log(
2025-05-05T10:00:00.1 -   ::  Detected GPU via Windows registry: AMD Radeon RX 76002025-05-05T10:00:00.2 -
  ::  Set TRITON_OVERRIDE_ARCH=gfx1100
  ::  Using ZLUDA with device: AMD Radeon RX 7600 [ZLUDA]
Device: cuda:0 AMD Radeon RX 7600 [ZLUDA] : native
)log"},
    {"SdNext", "gfx1036,gfx1200", R"log(
10:00:00-000001 INFO     ROCm: agents=['gfx1036', 'gfx1200']
10:00:00-000002 INFO     ROCm: version=6.4, using agent gfx1200
10:00:09-000003 INFO     Device: device=AMD Radeon RX 9060 XT [ZLUDA] n=1 arch=sm_90 cap=(8, 8)
)log"},
    {"PyTorchProperties", "gfx1102", R"log(
_CudaDeviceProperties(name='AMD Radeon RX 7700S', major=11, gcnArchName='gfx1100', total_memory=8176MB)
_CudaDeviceProperties(name='AMD Radeon RX 7700S', major=11, gcnArchName='gfx1100', total_memory=8176MB)
torch.cuda.get_arch_list()
['gfx1100', 'gfx1101']
)log"},
    {"PyTorchNames", "gfx90a,gfx90a,gfx1036",
     "['AMD Instinct MI210', 'AMD Instinct MI210', 'AMD Radeon 610M']"},
    {"VllmEnvironment", "gfx942", R"log(
GPU models and configuration : AMD Instinct MI300X (gfx942:sramecc+:xnack-)
Model name:                      AMD EPYC 9654 96-Core Processor
CUDA Archs: Not Set; ROCm: Disabled
PYTORCH_ROCM_ARCH=gfx90a;gfx942;gfx1100;gfx1101
)log"},
    {"HipLacksCode", "gfx1100,gfx1100,gfx90c", R"log(
:1:hip_code_object.cpp :5 : 10 us:   Devices:
:1:hip_code_object.cpp :6 : 11 us:     amdgcn-amd-amdhsa--gfx1100 - [Found]
:1:hip_code_object.cpp :6 : 12 us:     amdgcn-amd-amdhsa--gfx1100 - [Found]
:1:hip_code_object.cpp :6 : 13 us:     amdgcn-amd-amdhsa--gfx90c:xnack- - [Not Found]
:1:hip_code_object.cpp :7 : 14 us:   Bundled Code Objects:
:1:hip_code_object.cpp :8 : 15 us:     hipv4-amdgcn-amd-amdhsa--gfx906 - [code object targetID is amdgcn-amd-amdhsa--gfx906]
)log"},
    {"HipLacksCodeInEachLibrary", "gfx1035", R"log(
:3:rocdevice.cpp :1 : 10 us: Gfx Major/Minor/Stepping: 10/3/5
:1:hip_fatbin.cpp :2 : 11 us: Cannot find CO in the bundle /opt/a.so for ISA: amdgcn-amd-amdhsa--gfx1035
:1:hip_fatbin.cpp :2 : 12 us: Cannot find CO in the bundle /opt/b.so for ISA: amdgcn-amd-amdhsa--gfx1035
)log"},
    {"HipUnbundles", "gfx1036", R"log(
:3:hip_fatbin.cpp :1 : 10 us: Inserting bundle entry of amdgcn-amd-amdhsa--gfx1100 : size=1
:3:hip_fatbin.cpp :2 : 11 us: Using generic code object for device: amdgcn-amd-amdhsa--gfx1036 co: amdgcn-amd-amdhsa--gfx10-3-generic
)log"},
    {"ATableOfBackEnds", "gfx1035", R"log(
AMD Radeon(TM) 680M (Vulkan, Integrated)   8 GB
AMD Radeon(TM) 680M (ROCm, Integrated)     8 GB
)log"},
    {"HipblasltLacksAFile", "gfx1150", R"log(
rocblaslt error: Could not load /srv/rocm-gfx1151/hipblaslt/library/TensileLibrary_lazy_gfx1150.dat
hipModuleLoad failed: Kernels.so-000-gfx1150.hsaco
)log"},
    {"AWrappedError", "gfx1102", R"log(
rocBLAS error: Could not load D:\Program
Files\rocblas\library\TensileLibrary_lazy_gfx1102.dat
)log"},
    {"Miopen", "gfx90a",
     "MIOpen(HIP): Warning [SQLiteBase] Missing system database file: "
     "gfx90a68.kdb Performance may degrade."},
    {"AFolderOfKernels", "", R"log(
-rw-r--r-- 1 root root 100 Jan 1 TensileLibrary_lazy_gfx1030.dat
-rw-r--r-- 1 root root 100 Jan 1 Kernels.so-000-gfx1030.hsaco
)log"},
    {"Dmesg", "gfx1031,gfx90c", R"log(
[    3.100000] pci 0000:03:00.0: [1002:73df] type 00 class 0x030000
[    3.100001] pci 0000:03:00.1: [1002:ab28] type 00 class 0x040300
[    4.100000] [drm] initializing kernel modesetting (NAVY_FLOUNDER 0x1002:0x73DF 0x1002:0x0E36 0xC1).
[    4.200000] amdgpu 0000:03:00.0: amdgpu: detected ip block number 2 <navi10_ih>
[    4.300000] amdgpu 0000:03:00.0: firmware: direct-loading firmware amdgpu/sienna_cichlid_sos.bin
[    4.400000] amdgpu 0000:03:00.0: amdgpu: ring gfx_0.0.0 uses VM inv eng 0 on hub 0
[    5.100000] [drm] initializing kernel modesetting (RENOIR 0x1002:0x1638 0x1043:0x8809 0xC8).
[    5.200000]  vega10_ih_irq_init+0x1636/0x2000 [amdgpu]
[    5.300000] amdgpu: Topology: Add dGPU node [0x1638:0x1002]
)log"},
    {"Vulkaninfo", "gfx1103", R"log(
GPU0:
	vendorID           = 0x10de
	deviceID           = 0x13c0
	deviceName         = NVIDIA GeForce GTX 980
GPU1:
	vendorID           = 0x1002
	deviceID           = 0x15bf
	deviceName         = AMD Radeon Graphics (RADV GFX1103_R1)
GPU2:
	vendorID           = 0x1002
	deviceID           = 0x15bf
	deviceName         = AMD Radeon Graphics
)log"},
    {"Inxi", "gfx1101,gfx1036", R"log(
Machine: Mobo: ASUSTeK model: ROG STRIX B650-A
Graphics:
  Device-1: Advanced Micro Devices [AMD/ATI] Navi 32 [Radeon RX 7700 XT /
    7800 XT] driver: amdgpu v: kernel arch: RDNA-3 bus-ID: 03:00.0 chip-ID: 1002:747e
  Device-2: AMD Raphael driver: amdgpu v: kernel
  API: OpenGL v: 4.6 renderer: AMD Radeon RX 7800 XT (radeonsi navi32 LLVM 19)
Audio:
  Device-1: AMD Navi 31 HDMI/DP Audio driver: snd_hda_intel
  Device-2: AMD Rembrandt Radeon High Definition
    Audio driver: snd_hda_intel chip-ID: 1002:1640
)log"},
    {"Fastfetch", "gfx1200,gfx1150", R"log(
   /\      me@hawaii
  /  \     Host: Spectre 14
 /    \    CPU: AMD Ryzen AI 9 HX 370 (24) @ 5.16 GHz
/      \   GPU 1: AMD Radeon RX 9060 XT [Discrete]
           GPU 2: AMD Radeon 890M Graphics [Integrated]
)log"},
    {"Dxdiag", "gfx1035,gfx1032", R"log(
   Processor: AMD Ryzen 9 6900HS with Radeon Graphics (16 CPUs), ~3.3GHz
   Card name: AMD Radeon(TM) Graphics
   Chip type: AMD Radeon Graphics Processor (0x1681)
  Device Key: Enum\PCI\VEN_1002&DEV_1681&SUBSYS_00000000&REV_C7
   Card name: AMD Radeon RX 6800S
   Chip type: AMD Radeon Graphics Processor (0x73EF)
   Device ID: 0x73EF
   Card name: AMD Radeon RX 6800S
 Hardware ID: HDAUDIO\FUNC_01&VEN_1002&DEV_AA01
)log"},
    {"PowerShellTable", "?,gfx1100", R"log(
PS C:\Users\rene> Get-CimInstance Win32_VideoController | select Name, DriverVersion
Name                       DriverVersion
----                       -------------
AMD Radeon(TM) Graphics    32.0.1.1
AMD Radeon RX 7900 GRE     32.0.1.1
)log"},
    {"PowerShellList", "gfx1036,gfx1030", R"log(
Caption     : AMD Radeon(TM) Graphics
Name        : AMD Radeon(TM) Graphics
PNPDeviceID : PCI\VEN_1002&DEV_164E&SUBSYS_00000000&REV_C1\4&1&0&0041
Caption     : AMD Radeon RX 6800
Name        : AMD Radeon RX 6800
PNPDeviceID : PCI\VEN_1002&DEV_73BF&SUBSYS_00000000&REV_C3\6&2&0&0009
)log"},
    {"AmdSmiTable", "gfx950,gfx950", R"log(
| BDF                        GPU-Name | Mem-Uti   Temp |
| 0000:05:00.0    AMD Instinct MI355X | 0 %      40 C  |
|   0       0       3        SPX/NPS1 | 0 %        N/A |
| 0000:15:00.0    AMD Instinct MI355X | 0 %      41 C  |
)log"},
    {"RocmSmiTable", "gfx908,gfx908", R"log(
Device  Node  IDs              Temp    Power
0       2     0x738c,   1234   35.0C   30.0W
1       3     0x738c,   5678   36.0C   31.0W
)log"},
    {"KubernetesLabels", "gfx90a", R"log(
amd.com/gpu.device-id=740f
amd.com/gpu.product-name=AMD_Instinct_MI210
)log"},
    {"ClinfoWithTwoPlatforms", "gfx1012", R"log(
  Platform Name:   AMD Accelerated Parallel Processing
  Board name:      Radeon RX 5500 XT
  Name:            gfx1012:xnack-
  Platform Name:   AMD Accelerated Parallel Processing
  Board name:      Radeon RX 5500 XT
  Name:            gfx1012:xnack-
)log"},
    {"RocminfoGreppedTwice", "gfx1102", R"log(
$ rocminfo | grep gfx
  Name:   gfx1102
$ sudo rocminfo | grep Name
  Name:   gfx1102
  Marketing Name:   AMD Radeon RX 7600
)log"},
    {"AnErrorWithAdvice", "gfx1010", R"log(
[INFO] auto-detected: gfx1010
RuntimeError: this kernel requires gfx942
Unsupported arch, falling back to gfx1030
)log"},
    {"ACodenameUnderALabel", "gfx1103", "OS: Arch\nGPU: 780M\narch: gfx1100\n"},
    {"AnIssueForm", "gfx1031", R"log(
### What is the issue?
It works for a friend on gfx1100, but here the model stays on the CPU.
### GPU
6700 XT
### CPU
Ryzen 5 5600G
)log"},
    {"SeveralToolsAndALog", "gfx1032,gfx1036", R"log(
03:00.0 VGA compatible controller: Advanced Micro Devices, Inc. [AMD/ATI] Navi 23 [Radeon RX 6600/6600 XT/6600M] (rev c7)
12:00.0 VGA compatible controller: Advanced Micro Devices, Inc. [AMD/ATI] Raphael (rev c1)
Agent 2
  Name:                    gfx1030
  Marketing Name:          AMD Radeon RX 6600
  Device 0: AMD Radeon RX 6600, gfx1030 (0x1030), VMM: no
rocBLAS error: Cannot read /opt/rocm/TensileLibrary.dat for GPU arch : gfx1030
)log"},
};

class FormTest : public testing::TestWithParam<Form> {};

TEST_P(FormTest, GivesEachGpuOnceHoweverItIsPasted) {
  const std::string text = GetParam().text;
  const auto lines = [&](absl::string_view before, absl::string_view after) {
    return absl::StrReplaceAll(text,
                               {{"\n", absl::StrCat(after, "\n", before)}});
  };
  const std::string json = absl::StrReplaceAll(
      text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\t", "\\t"}});
  for (const std::string& pasted :
       {text, lines("", "\r"), lines("> ", ""), lines("", "  \n"),
        lines("\x1b[1;32m", "\x1b[0m"),
        absl::StrCat("This is my log:\n```text\n", text, "\n```\nThanks!"),
        absl::StrCat(R"({"stream":"stderr","log":")", json, "\"}")}) {
    EXPECT_EQ(ProcessorsIn(pasted), GetParam().processors) << pasted;
  }
}

TEST_P(FormTest, ASecondRunAddsNoGpu) {
  const std::string text = GetParam().text;
  EXPECT_EQ(ProcessorsIn(absl::StrCat(text, "\nand again\n", text)),
            GetParam().processors);
}

INSTANTIATE_TEST_SUITE_P(Logs, FormTest, testing::ValuesIn(kForms),
                         [](const auto& test) { return test.param.name; });

TEST(TypedTest, TakesOneNameOrSeveral) {
  for (const auto& [text, expected] :
       std::vector<std::pair<std::string, std::string>>{
           {"rx6700xt", "gfx1031"},
           {"phoenix", "gfx1103"},
           {"15bf", "gfx1103"},
           {"gfx 906", "gfx906"},
           {"GFX1037", "gfx1036"},
           {"RX 6700 XT (gfx1031)", "gfx1031"},
           {"RX 6700 XT\ngfx1031", "gfx1031"},
           {"RX 6600 and 780M", "gfx1032,gfx1103"},
           {"RX 7600, RX 580", "gfx1102,gfx803"},
           {"7900 XTX + 7900 XTX", "gfx1100,gfx1100"},
           {"Radeon 890M / RX 9070", "gfx1150,gfx1201"},
           {"780m\nRX 7700S", "gfx1103,gfx1102"},
           {"gfx1031 gfx90c", "gfx1031,gfx90c"},
           {"Ryzen 5 5600X, RX 6800", "gfx1030"},
           {"Ryzen 7 7840HS w/ Radeon 780M Graphics", "gfx1103"},
           {"Radeon RX 9999", "?"},
           {"gfx900 gfx906 gfx908 gfx1030 gfx1100", ""},
           {"rocm-gfx1151-x64.zip", ""}}) {
    EXPECT_EQ(ProcessorsIn(text), expected) << text;
  }
}

TEST(TypedTest, ACpusModelNamesItsGpu) {
  for (const auto& [text, expected] :
       std::vector<std::pair<std::string, std::string>>{
           {"8845hs", "gfx1103"},
           {"R7 6800H", "gfx1035"},
           {"ryzen 5600g", "gfx90c"},
           {"Ryzen 7 PRO 7840U", "gfx1103"},
           {"HX 370", "gfx1150"},
           {"AI 7 350", "gfx1152"},
           {"Max+ 395", "gfx1151"},
           {"Ryzen 385 AI Max", "gfx1151"},
           {"Z1 Extreme", "gfx1103"},
           {"i7-5500U", ""},
           {"Intel 4600H", ""},
           {"7435HS", ""},
           {"5800X3D", ""}}) {
    EXPECT_EQ(ProcessorsIn(text), expected) << text;
  }
}

}  // namespace
}  // namespace gfxdepot::gpu
