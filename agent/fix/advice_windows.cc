// Commands are PowerShell's, which Windows' terminal starts by default.

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/per_system.h"
#include "agent/host/advice.h"
#include "agent/host/platform.h"
#include "agent/root/environment.h"

namespace gfxdepot::agent {

const char* const kInstallHip =
    "start https://www.amd.com/en/support  # install the newest driver, which "
    "brings HIP";
const char* const kInstallOlderHip =
    "# use a build of the program for ROCm 5.7, or its Vulkan back end";

std::string CommandWithOnly(const v1::Device& device) {
  return "devmgmt.msc  # disable every AMD GPU but " + NameOf(device);
}

std::string ShellCommandFor(const Variables& changes) {
  Variables emptied = changes;
  std::erase_if(emptied, [](const auto& one) { return !one.second.empty(); });
  return absl::StrJoin(FormatVariables(changes, emptied, kAdvice.shell), "; ");
}

std::string UnsetCommand(const std::vector<std::string>& names) {
  return absl::StrJoin(names, "; ", [](std::string* out, const auto& name) {
    absl::StrAppend(out, "[Environment]::SetEnvironmentVariable('", name,
                    "', $null, 'User'); $env:", name, " = $null");
  });
}

std::string FixCommand(const ProgramPlace& place) {
  return "gfxdepot fix " + CommandWord(place.path);
}

std::string FindPackageCommand(const std::string& file) {
  if (IsRuntimeFile(file)) return kInstallHip;
  if (absl::StartsWithIgnoreCase(file, "msvcp") ||
      absl::StartsWithIgnoreCase(file, "vcruntime")) {
    return "winget install Microsoft.VCRedist.2015+.x64";
  }
  return "# reinstall the program";
}

std::vector<v1::Finding> DriverFindings(const Symptoms& symptoms) {
  std::vector<v1::Finding> findings;
  if (symptoms.host.devices.empty()) {
    findings.push_back(
        MakeFinding("NO_GPU", "Neither Windows nor HIP lists an AMD GPU.",
                    "devmgmt.msc  # look for it under Display adapters"));
  }
  for (const v1::Device& device : symptoms.host.devices) {
    if (device.unusable_reason().empty()) continue;
    findings.push_back(MakeFinding(
        "UNUSABLE_GPU",
        NameOf(device) + " cannot compute: " + device.unusable_reason() + ".",
        "devmgmt.msc  # enable it, or install AMD's driver for it"));
  }
  return findings;
}

// Any user may use a GPU, and no program has a service.

std::vector<v1::Finding> ServiceFindings(const Patient& /*program*/) {
  return {};
}

std::vector<v1::Finding> AccessFindings(const Symptoms& /*symptoms*/) {
  return {};
}

std::optional<v1::Finding> AccessFindingOf(const v1::HipRuntime& /*runtime*/) {
  return std::nullopt;
}

}  // namespace gfxdepot::agent
