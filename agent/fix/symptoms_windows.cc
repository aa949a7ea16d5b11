#include "absl/strings/str_split.h"
#include "agent/fix/per_system.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "os/registry_windows.h"

namespace gfxdepot::agent {

// The HIP SDK is among the known programs, since `fix` may change it.
std::vector<Path> SharedRocmFolders(Variables variables) {
  std::vector<Path> folders;
  for (const Path folder : absl::StrSplit(variables[kLibraryPath], ';')) {
    if (folder.is_absolute() && Exists(folder / "rocblas.dll")) {
      folders.push_back(folder);
    }
  }
  return folders;
}

void AddSystemSymptoms(const Path& /*sysfs_root*/, Symptoms& symptoms) {
  for (const auto& [name, value] : symptoms.variables) {
    if (!IsSteering(name)) continue;
    const RegistryValue of_machine = {
        RegistryValue::Hive::kMachine,
        R"(SYSTEM\CurrentControlSet\Control\Session Manager\Environment)",
        name};
    if (UserVariable(name)) {
      symptoms.settings[name].emplace_back("your account's variables");
    }
    if (of_machine.Text()) {
      symptoms.settings[name].emplace_back("the system's variables");
    }
  }
}

// Any user may use a GPU.
std::vector<DeniedDevice> DeniedTo(const Service& /*service*/,
                                   const Path& /*sysfs_root*/,
                                   const HostFacts& /*host*/) {
  return {};
}

// No installer is upset by a swap; an update only undoes it.
bool IsPackaged(const Path& /*file*/) { return false; }

}  // namespace gfxdepot::agent
