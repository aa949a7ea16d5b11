#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/per_system.h"
#include "agent/host/platform.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

constexpr char kOpenToRender[] =
    "sudo chgrp render /dev/kfd /dev/dri/renderD* && "
    "sudo chmod g+rw /dev/kfd /dev/dri/renderD*";

}  // namespace

const char* const kInstallHip =
    "sudo amdgpu-install --usecase=hip  # or your distribution's HIP package";
const char* const kInstallOlderHip =
    "sudo apt install libamdhip64-5  # or another HIP before 7";

std::string CommandWithOnly(const v1::Device& device) {
  return absl::StrCat("docker run --device /dev/kfd --device /dev/dri/renderD",
                      device.render_minor(), " IMAGE");
}

std::string ShellCommandFor(const Variables& changes) {
  std::vector<std::string> unset;
  std::vector<std::string> set;
  for (const auto& [name, value] : changes) {
    if (value.empty()) {
      unset.push_back(name);
    } else if (name == kLibraryPath) {
      set.push_back(absl::StrCat(name, "=", ShellWord(value), "\"${", name,
                                 ":+:$", name, "}\""));
    } else {
      set.push_back(absl::StrCat(name, "=", value));
    }
  }
  return absl::StrCat(unset.empty() ? "" : "unset ", absl::StrJoin(unset, " "),
                      unset.empty() || set.empty() ? "" : "; ",
                      set.empty() ? "" : "export ", absl::StrJoin(set, " "));
}

std::string UnsetCommand(const std::vector<std::string>& names) {
  return "unset " + absl::StrJoin(names, " ");
}

std::string FixCommand(const ProgramPlace& place) {
  const bool of_system = place.service && !place.service->machine.empty();
  return absl::StrCat(of_system ? "sudo " : "", "gfxdepot fix ",
                      ShellWord(place.path.string()));
}

std::string FindPackageCommand(const std::string& file) {
  return absl::StrCat("apt-file search ", ShellWord(file),
                      "  # install that package, or reinstall the program");
}

std::vector<v1::Finding> ServiceFindings(const Patient& program) {
  if (!program.place.service) return {};
  const Service& service = *program.place.service;
  const std::string edit = absl::StrCat(
      service.machine.empty() ? "systemctl --user" : "sudo systemctl", " edit ",
      ShellWord(service.name));
  if (service.private_devices) {
    return {MakeFinding(
        "NO_KFD", service.name + " has PrivateDevices, which hides every GPU.",
        edit + "  # add PrivateDevices=no")};
  }
  if (program.denied.empty()) return {};
  const DeniedDevice& denied = program.denied[0];
  const std::string start =
      absl::StrCat(service.name, " runs as ", service.user,
                   ", who cannot open ", denied.path.string());
  if (denied.group.empty()) {
    return {MakeFinding("NO_PERMISSION", start + ", and no group helps.",
                        kOpenToRender)};
  }
  return {MakeFinding(
      "NOT_IN_GROUP", start + ", which is for the group " + denied.group + ".",
      absl::StrCat("sudo usermod -aG ", ShellWord(denied.group), " ",
                   ShellWord(service.user), "  # then restart the service"))};
}

std::vector<v1::Finding> DriverFindings(const Symptoms& symptoms) {
  std::vector<v1::Finding> findings;
  if (symptoms.host.devices.empty()) {
    findings.push_back(MakeFinding(
        "NO_GPU",
        "Neither the kernel nor HIP lists an AMD GPU. A container needs "
        "--device /dev/kfd --device /dev/dri, and WSL needs AMD's runtime "
        "for WSL.",
        "sudo modprobe amdgpu"));
  }
  for (const v1::Device& device : symptoms.host.devices) {
    if (device.unusable_reason().empty()) continue;
    const std::string message =
        NameOf(device) + " cannot compute: " + device.unusable_reason() + ".";
    findings.push_back(MakeFinding(
        "UNUSABLE_GPU", message,
        device.render_minor() != 0
            ? "docker run --device /dev/kfd --device /dev/dri IMAGE"
            : "sudo modprobe amdgpu && sudo dmesg | grep -E 'amdgpu|kfd'"));
  }
  return findings;
}

std::vector<v1::Finding> AccessFindings(const Symptoms& symptoms) {
  std::vector<v1::Finding> findings;
  if (symptoms.kfd_missing) {
    findings.push_back(MakeFinding(
        "NO_KFD",
        "The kernel lists a GPU, but /dev/kfd is missing, as in a container "
        "that was not given it.",
        "docker run --device /dev/kfd --device /dev/dri IMAGE"));
  }
  std::set<std::string> groups;
  for (const DeniedDevice& denied : symptoms.denied) {
    if (!groups.insert(denied.group).second) continue;
    const std::string start = "You cannot open " + denied.path.string();
    if (denied.group.empty()) {
      findings.push_back(MakeFinding(
          "NO_PERMISSION",
          start + ", and no group helps. In a container, pass the device in.",
          kOpenToRender));
    } else if (denied.joined) {
      findings.push_back(MakeFinding(
          "NOT_IN_GROUP",
          start + ": you joined the group " + denied.group +
              " after this login.",
          "newgrp " + ShellWord(denied.group) + "  # or log in again"));
    } else {
      findings.push_back(
          MakeFinding("NOT_IN_GROUP",
                      start + ", which is for the group " + denied.group + ".",
                      "sudo usermod -aG " + ShellWord(denied.group) +
                          " \"$USER\"  # then log in again"));
    }
  }
  return findings;
}

std::optional<v1::Finding> AccessFindingOf(const v1::HipRuntime& runtime) {
  if (!absl::StrContains(runtime.failure(), "cannot open /dev/")) return {};
  const bool absent = absl::StrContains(runtime.failure(), "No such");
  return MakeFinding(
      absent ? "NO_KFD" : "NO_PERMISSION",
      "Failed to " + runtime.failure() + ".",
      absent ? "sudo modprobe amdgpu"
             : "sudo usermod -aG render,video \"$USER\"  # then log in again");
}

}  // namespace gfxdepot::agent
