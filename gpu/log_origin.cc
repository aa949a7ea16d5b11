#include "gpu/log_origin.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

namespace gfxdepot::gpu {
namespace {

size_t CountMatches(const std::string& text, const RE2& pattern) {
  constexpr size_t kEnough = 1000;
  re2::StringPiece rest(text);
  size_t count = 0;
  while (count < kEnough && RE2::FindAndConsume(&rest, pattern)) ++count;
  return count;
}

// The group of the first of `patterns` that matches.
template <size_t kSize>
std::string FirstOf(const std::string& text,
                    const std::array<RE2, kSize>& patterns) {
  std::string group;
  for (const RE2& pattern : patterns) {
    if (RE2::PartialMatch(text, pattern, &group)) break;
  }
  return group;
}

std::string OsOf(const std::string& text) {
  static const RE2 kWsl(R"((?i)\bwsl2?\b|/dev/dxg)");
  static const RE2 kWindows(
      R"((?i)\b[a-z]:(?:\\|/\w)|\.(?:dll|exe)\b|\bven_\w{4}&dev_|)"
      R"(_windows\.go|\bwin(?:32|64)|-win-|\bwindows\b|\bdxdiag|)"
      R"(is not recognized as|\[zluda\])");
  static const RE2 kLinux(
      R"((?i)(?:^|[\s"'=(\[])/(?:opt|usr|home|dev|sys|var|tmp|lib)/|\.so\b|)"
      R"(linux|ubuntu|debian|fedora|\[drm\]|\bkfd\b|radeonsi|\bradv\b|)"
      R"(rock module|\[amd/ati\]|\w\[\d+\]: |\b(?:ba|z)sh: |\+rocm[56]\.|)"
      R"(gfx_target_version|amd\.com/gpu|wayland)");
  if (RE2::PartialMatch(text, kWsl)) return "linux";
  // Each system's logs name the other now and then.
  const size_t for_windows = CountMatches(text, kWindows);
  const size_t for_linux = CountMatches(text, kLinux);
  if (for_windows == for_linux) return "";
  return for_windows > for_linux ? "windows" : "linux";
}

std::optional<Processor> OverrideIn(const std::string& text) {
  static const RE2 kValue(
      R"((?i)(unset +|# ?(?:export +|environment="?)?)?)"
      R"(hsa_override_gfx_version(?:_\d+)?)"
      R"((?:[ "'\]:=]{1,8}(?:is |set |to:? )*| auto config: .*?version=))"
      R"((\d+\.\d+\.\d+))");
  std::optional<Processor> last;
  re2::StringPiece rest(text);
  std::string disabled;
  std::string value;
  while (RE2::FindAndConsume(&rest, kValue, &disabled, &value)) {
    const auto processor = Processor::FromOverride(value);
    if (disabled.empty() && processor.ok()) last = *processor;
  }
  return last;
}

struct ProgramSigns {
  const char* name;
  RE2 signature;
  RE2 version;
};

// A program comes before the engines that it is built on.
const auto& Programs() {
  static const auto* const programs = new std::array<ProgramSigns, 8>{{
      {"Ollama",
       R"((?i)ollama|source=\w+\.go:\d|inference compute|\] rocm brand)",
       R"((?i)(?:listening on \S+ \(version|ollama version(?: is|:)?)\s+v?)"
       R"((\d+\.\d+\.\d+))"},
      {"LM Studio", R"((?i)lm[ -]?studio|llama\.cpp-(?:win|linux)-x86_64)",
       R"((?i)lm[ -]?studio[ -]v?(\d+\.\d+\.\d+))"},
      {"koboldcpp", "(?i)koboldcpp",
       R"((?i)koboldcpp(?: - version |-v)(\d+(?:\.\d+)+))"},
      {"ComfyUI", "(?i)comfyui|set vram state to",
       R"((?i)comfyui version:? v?(\d+\.\d+\.\d+))"},
      {"SD.Next", R"((?i)\bsd\.?next)",
       R"((?i)app=sd\.next updated=(\d{4}-\d\d-\d\d))"},
      {"vLLM", R"((?i)\bvllm[ ./_\]])",
       R"((?i)vllm (?:api server )?version\W+(\d+\.\d+\.\d+))"},
      {"llama.cpp", R"((?i)ggml[_-]|llama[._-](?:cpp|server|cli|bench|model))",
       R"((?i)(?:version|build): b?(\d{4,5}) \()"},
      {"PyTorch", R"((?i)torch\b|_CudaDeviceProperties)",
       R"((?i)torch(?: version|\.__version__)?[\s:="'-]+(\d+\.\d+\.\d+))"},
  }};
  return *programs;
}

// What was loaded tells more than what is installed, so it comes first.
std::string RocmVersionIn(const std::string& text) {
  static const auto& patterns = *new std::array<RE2, 4>{
      R"((?i)\+rocm(\d{1,2}\.\d{1,2}(?:\.\d{1,2})?))",
      R"((?i)\brocm:? version(?: detected)?[\s:=(]+(\d{1,2}(?:\.|, )\d{1,2}(?:\.\d{1,2}\b)?))",
      R"((?i)(?:/opt/rocm-|amd[\\/]+rocm[\\/]+)(\d{1,2}\.\d{1,2}(?:\.\d{1,2})?))",
      R"((?i)\b(?:rocm|hip sdk):? v?(\d{1,2}\.\d{1,2}(?:\.\d{1,2})?)\b)"};
  static const RE2 kComma(", ");
  std::string version = FirstOf(text, patterns);
  RE2::Replace(&version, kComma, ".");
  return version;
}

std::string HipVersionIn(const std::string& text) {
  static const auto& patterns = *new std::array<RE2, 4>{
      R"((?i)(?:\bhip (?:runtime )?version|rocm used to build pytorch|)"
      R"(\bhip)[ :="']+(\d\.\d{1,2})\b)",
      R"((?i)library=rocm .*?\bdriver=([5-9]\.\d{1,2})\b)",
      R"((?i)\brocm_v(\d[._]\d{1,2})\b)",
      R"((?i)(?:amdhip64(?:\.so\.|_)|\brocm_v)(\d))"};
  std::string version = FirstOf(text, patterns);
  std::ranges::replace(version, '_', '.');
  return version;
}

}  // namespace

Reading ReadOrigin(const std::string& text) {
  Reading reading;
  reading.os = OsOf(text);
  reading.override_processor = OverrideIn(text);
  reading.rocm_version = RocmVersionIn(text);
  reading.hip_version = HipVersionIn(text);
  for (const ProgramSigns& program : Programs()) {
    if (!RE2::PartialMatch(text, program.signature)) continue;
    reading.program = program.name;
    RE2::PartialMatch(text, program.version, &reading.program_version);
    break;
  }
  return reading;
}

bool FiltersDevices(const std::string& text) {
  static const RE2 kVisible(
      R"((?i)(?:(?:hip|rocr|cuda)_visible_devices|gpu_device_ordinal))"
      R"(["']?(?: ?= ?|:)["']?(?:-?\d|gpu-))");
  return RE2::PartialMatch(text, kVisible);
}

std::string OtherVendorIn(const std::string& text) {
  // A program's search for NVIDIA's libraries, or an Intel CPU, is no GPU.
  static const auto& vendors = *new std::array<std::pair<const char*, RE2>, 3>{{
      {"NVIDIA",
       R"((?i)geforce|quadro|\b[gr]tx ?a?\d|\btesla [a-z]\d|ven_10de|\b10de:|)"
       R"(nvidia (?:corporation|rtx|[a-z]{1,2}\d)|^\W*nvidia\W*$)"},
      {"Intel",
       R"((?i)\barc(?:\(tm\))? (?:[ab]\d{3}|graphics|pro)|\biris\b.{0,8}\bxe|)"
       R"(intel\S* (?:arc|iris|u?hd)|intel .{0,60}graphics|\buhd (?:graphics )?\d{3}\b|)"
       R"(^\W*intel\W*$)"},
      {"Apple", R"((?i)\bapple m\d)"},
  }};
  for (const auto& [vendor, pattern] : vendors) {
    if (RE2::PartialMatch(text, pattern)) return vendor;
  }
  return "";
}

std::string MissingCommandIn(const std::string& text) {
  // zsh and fish; Ubuntu; bash and dash; PowerShell and cmd; a path.
  static const auto& patterns = *new std::array<RE2, 5>{
      R"((?i)(?:command not found|unknown command): ([\w.+-]{1,40})(?:\s|$))",
      R"((?i)command '([\w.+-]{1,40})' not found)",
      R"((?i)(?:([\w.+-]{1,40}): command not found))",
      R"((?i)([\w.+-]{1,40})["']? is not recognized as)",
      R"((?i)sh: (?:\d+: )?(?:\S*/)?([\w.+-]{1,40}): (?:not found|no such file))"};
  return FirstOf(text, patterns);
}

}  // namespace gfxdepot::gpu
