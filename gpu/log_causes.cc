#include "gpu/log_causes.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace gfxdepot::gpu {
namespace {

using Causes = std::vector<std::string>;

// For each true processor, the one whose code the runtime loads on it.
using Needs = std::map<Processor, Processor>;

Needs CodeNeeded(const Reading& reading, bool override_shown) {
  Needs needs;
  for (const v1::Device& device : reading.list.devices()) {
    const auto processor = Processor::Parse(device.processor());
    if (!processor.ok()) continue;
    Processor needed = *processor;
    if (reading.override_processor && reading.os != "windows") {
      // An override that only its effect shows may be for one device.
      needed = override_shown
                   ? *reading.override_processor
                   : Processor::Parse(ProcessorNameOf(device.reported_target()))
                         .value_or(*processor);
    }
    needs.emplace(*processor, needed);
  }
  return needs;
}

std::string Listed(const ProcessorSet& processors) {
  constexpr size_t kMaxListed = 16;
  std::vector<std::string> names;
  for (const Processor& processor : processors) {
    names.push_back(names.size() < kMaxListed ? processor.name() : "others");
    if (names.size() > kMaxListed) break;
  }
  return absl::StrJoin(names, ", ");
}

void AddOverride(const std::string& text, const Reading& reading, bool shown,
                 const Needs& needs, const Tables& tables, Causes& causes) {
  static const RE2 kMalformed(R"((?i)hsa_override_gfx_version["']?[=:]["']?)"
                              R"((?:gfx\w+|\d+(?:\.\d+)?)(?:["'\s\]]|$))");
  if (!reading.override_processor) {
    if (RE2::PartialMatch(text, kMalformed)) {
      causes.emplace_back(
          "HSA_OVERRIDE_GFX_VERSION has a value that the runtime refuses. "
          "Remove it, or write it as three numbers, such as 10.3.0.");
    }
    return;
  }
  const auto is_set = [&](const Processor& code) {
    return absl::StrCat("HSA_OVERRIDE_GFX_VERSION=", code.OverrideValue(),
                        shown ? " is set" : " seems to be set");
  };
  if (reading.os == "windows") {
    causes.push_back(is_set(*reading.override_processor) +
                     ", but does nothing on Windows. Remove this variable, and "
                     "install libraries for the GPU's own arch.");
    return;
  }
  if (needs.empty()) {
    causes.push_back(absl::StrCat(
        is_set(*reading.override_processor), ", so any GPU passes for a ",
        reading.override_processor->name(),
        ". To see the true arch, give the output of `lspci -nn`."));
  }
  for (const auto& [device, code] : needs) {
    if (device == code) continue;
    const Substitution rule = tables.Judge(device, code);
    const bool bad = rule.verdict == Substitution::Verdict::kUnsafe ||
                     rule.verdict == Substitution::Verdict::kNever;
    causes.push_back(absl::StrCat(
        is_set(code), ", so the ", device.name(), " runs code for ",
        code.name(),
        bad ? absl::StrCat(", which is not safe: ", rule.reason,
                           ". Remove this variable, or hide that GPU.")
            : absl::StrCat(". Remove this variable when you install libraries "
                           "for ",
                           device.name(), "; until then it may be needed.")));
  }
}

// Says which GPUs the program's code leaves out.
void AddMissingCode(const std::string& text, const Needs& needs,
                    absl::Span<const ArchMention> archs, const Tables& tables,
                    Causes& causes) {
  static const RE2 kNoCode(
      R"((?i)invalid device function|InvalidDeviceFunction|no kernel image|)"
      R"(kernel image is invalid|NoBinaryForGpu|no compatible code object|)"
      R"(cannot find co in|(?:cannot read|could not load) .*tensilelibrary|)"
      R"(amdgpu (?:\S+ \S+ )?is not supported|no rocblas support|)"
      R"(unsupported gpu)");
  const bool failed = RE2::PartialMatch(text, kNoCode);
  ProcessorSet installed;
  ProcessorSet built;
  for (const ArchMention& arch : archs) {
    if (arch.role == ArchRole::kDevice) continue;
    (arch.role == ArchRole::kInstalled ? installed : built)
        .insert(arch.target.processor());
  }
  // The name of a folder is only a hint, which an error must bear out.
  const bool listed = !installed.empty();
  const ProcessorSet& code = listed || !failed ? installed : built;
  ProcessorSet all;
  Needs lacking = needs;
  for (const auto& [device, needed] : lacking) all.insert(device);
  std::erase_if(lacking, [&](const auto& gpu) {
    return code.empty() || std::ranges::any_of(code, [&](const Processor& one) {
             return tables.Loads(Target(gpu.second), Target(one));
           });
  });
  for (const auto& [device, needed] : lacking) {
    causes.push_back(absl::StrCat(
        listed ? "The installed libraries list code for "
               : "By its name or its settings, this build is for ",
        Listed(code), ", and not for ", needed.name(), ". ",
        lacking.size() < all.size()
            ? absl::StrCat("The other GPU is served: hide the ", device.name(),
                           " with HIP_VISIBLE_DEVICES, or add code for it.")
            : absl::StrCat("Install a build for ", device.name(), ".")));
  }
  if (failed && lacking.empty()) {
    causes.push_back(absl::StrCat(
        "The program or one of its libraries found no code that it can load "
        "for the GPU. Install a build for ",
        all.empty() ? "the GPU's arch" : Listed(all),
        " that matches the program's ROCm release."));
  }
}

struct Symptom {
  RE2 pattern;
  const char* cause;
  // It is what other causes lead to, so it is told only if none is known.
  bool last_resort = false;
};

const auto& Symptoms() {
  static const auto* const symptoms = new std::array<Symptom, 8>{{
      {R"((?i)/dev/(?:kfd|dri)\S*.{0,40}permission denied|)"
       R"(not (?:a )?member of .{0,10}(?:render|video)|permissions not set up)",
       "The user may not open the GPU. Add it to the groups render and video, "
       "and log in again."},
      {R"((?i)rock module is not loaded|/dev/kfd.{0,30}no such file)",
       "The amdgpu driver is not loaded, or the container was not given "
       "/dev/kfd and /dev/dri. Mend that first."},
      {"(?i)pci rejects atomics",
       "The driver will not compute on the card, because its slot lacks PCIe "
       "atomics. Try a slot that is wired to the CPU."},
      {R"((?i)torch not compiled with cuda|found no nvidia driver|)"
       R"(torch\W+(?:version\W+)?\d[\d.]+\+cpu)",
       "This PyTorch is not built for AMD GPUs. Install a ROCm build of it."},
      {R"((?i)lib(?:amdhip|hip|roc|hsa-|miopen|amd_comgr)[\w.-]*: cannot open )"
       R"(shared|(?:amdhip|hipblas|rocblas)\w*\.dll\W+(?:was )?not found)",
       "A ROCm library that the program needs is missing. Install the ROCm "
       "release that the program was built for."},
      {R"((?i)(?:hip|rocr)_visible_devices["']?[=:]["']?-1)",
       "A ..._VISIBLE_DEVICES variable of -1 hides every GPU. Remove it."},
      {R"((?i)no rocm-capable device|no hip gpus|hipErrorNoDevice|)"
       R"(hsa_init failed|tensile host: no devices)",
       "The runtime sees no GPU. The driver, a permission, a variable that "
       "hides devices, or a runtime that is older than the GPU can each cause "
       "that. `gfxdepot doctor` on that machine checks them.",
       true},
      {R"((?i)inference compute.*library\W+cpu|no compatible gpus|)"
       R"(didn't fully initialize|failure during gpu discovery|)"
       R"(gpu survey unsuccessful)",
       "The program found no GPU that it can use. Libraries for another arch "
       "or another ROCm release can cause that, and so can the driver. "
       "`gfxdepot doctor` on that machine tells which.",
       true},
  }};
  return *symptoms;
}

}  // namespace

std::vector<std::string> CausesIn(const std::string& text,
                                  const Reading& reading,
                                  const Findings& findings,
                                  const Tables& tables) {
  Causes causes;
  const Needs needs = CodeNeeded(reading, findings.override_shown);
  AddMissingCode(text, needs, findings.archs, tables, causes);
  if (needs.size() == 1 && !findings.false_claims.empty()) {
    const std::string& arch = needs.begin()->first.name();
    causes.push_back(absl::StrCat(
        "The text also gives the arch as ", Listed(findings.false_claims),
        ". Unless that is a second GPU's, the program has misjudged this one: "
        "make sure that it installs libraries for ",
        arch, "."));
  }
  for (const Symptom& symptom : Symptoms()) {
    if ((!symptom.last_resort || causes.empty()) &&
        RE2::PartialMatch(text, symptom.pattern)) {
      causes.emplace_back(symptom.cause);
    }
  }
  AddOverride(text, reading, findings.override_shown, needs, tables, causes);
  return causes;
}

}  // namespace gfxdepot::gpu
