// From what people type or paste to processors. It never guesses: a device
// whose processor is not certain has none, only candidates and a note on how to
// find out. What is not an AMD GPU gives no device, and a note on the list.

#ifndef GFXDEPOT_GPU_IDENTIFY_H_
#define GFXDEPOT_GPU_IDENTIFY_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/tables.h"
#include "gpu/target.h"
#include "proto/device.pb.h"

namespace gfxdepot::gpu {

// Whole rocminfo output for 64 GPUs takes a quarter of a megabyte.
inline constexpr size_t kMaxReportSize = size_t{8} << 20;

// Why a text gives no device.
enum class Absence {
  // It gives one.
  kNone,
  kEmptyText,
  // A few words that are not the name of a known AMD GPU.
  kUnknownName,
  // A CPU whose name does not tell whether it has a GPU.
  kCpuOnly,
  // Its only GPUs are another vendor's.
  kOtherVendor,
  // A shell did not find the tool.
  kCommandNotFound,
  // A log or a report that names no GPU. The machine may well have one.
  kNotShown,
};

// All that a text shows. What it does not show is empty.
struct Reading {
  // Each GPU once. `notes` has the `causes`, then what the `absence` means,
  // each with its next step. Notes are plain sentences, with commands between
  // backticks, that suit a terminal and a page alike.
  v1::DeviceList list;
  // The devices are all that the runtime numbered, in its order, so a position
  // in `list` is an index for HIP_VISIBLE_DEVICES. Otherwise the order is only
  // that of the text.
  bool runtime_order = false;
  // "linux" or "windows". WSL is "linux".
  std::string os;
  // What HSA_OVERRIDE_GFX_VERSION makes a GPU pass for: the text shows the
  // variable, or the runtime printed an arch that the GPU does not have.
  std::optional<Processor> override_processor;
  // Why a program does not use the GPU, or may not, each with the next step.
  std::vector<std::string> causes;
  // The program that wrote it: "Ollama", "LM Studio", "koboldcpp", "llama.cpp",
  // "ComfyUI", "SD.Next", "vLLM" or "PyTorch". And its release: "0.12.3".
  std::string program;
  std::string program_version;
  // "6.4.1", by ROCm's numbering; HipOfRocm gives its HIP.
  std::string rocm_version;
  // "6.4", or "6" where only a library's name shows it.
  std::string hip_version;
  Absence absence = Absence::kNone;
  // With kOtherVendor: "NVIDIA", "Intel" and the like.
  std::string other_vendor;
  // With kCommandNotFound: "rocminfo".
  std::string missing_command;
};

// Reads anything that people give: a name, several names, the output of tools
// such as rocminfo and lspci, programs' logs and errors, or all of those
// together. UTF-8, or UTF-16 with a byte order mark. kOutOfRange past
// kMaxReportSize.
absl::StatusOr<Reading> Identify(absl::string_view text, const Tables& tables);

// At most one device, from a product name as any tool prints it, a codename, a
// CPU's name, a PCI id or a target id.
v1::DeviceList IdentifyName(absl::string_view text, const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_IDENTIFY_H_
