#include "agent/host/steering.h"

#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/host/platform.h"
#include "gpu/target.h"

namespace gfxdepot::agent {

bool IsSteering(const std::string& name) {
  return name.starts_with(gpu::kOverride) || name == "ROCR_VISIBLE_DEVICES" ||
         name == "HIP_VISIBLE_DEVICES" || name == "CUDA_VISIBLE_DEVICES" ||
         name == "GPU_DEVICE_ORDINAL";
}

bool HasRocrList() {
  return absl::string_view(kDriver.device_list) == "ROCR_VISIBLE_DEVICES";
}

std::vector<std::string> DeviceFilters(const Variables& variables) {
  std::vector<std::string> filters;
  if (HasRocrList() && variables.contains("ROCR_VISIBLE_DEVICES")) {
    filters.emplace_back("ROCR_VISIBLE_DEVICES");
  }
  for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    if (!variables.contains(name)) continue;
    filters.emplace_back(name);
    break;
  }
  return filters;
}

std::vector<v1::Device> VisibleDevices(std::vector<v1::Device> devices,
                                       const Variables& variables) {
  for (const std::string& filter : DeviceFilters(variables)) {
    const std::string& list = variables.at(filter);
    if (absl::StrContains(list, "GPU-")) continue;
    std::vector<v1::Device> shown;
    std::set<size_t> taken;
    for (const absl::string_view entry : absl::StrSplit(list, ',')) {
      size_t index = 0;
      // The list ends at its first bad entry.
      if (!absl::SimpleAtoi(entry, &index) || index >= devices.size() ||
          !taken.insert(index).second) {
        break;
      }
      shown.push_back(devices[index]);
    }
    devices = std::move(shown);
  }
  return devices;
}

std::string OverrideFor(const v1::Device& device, const Variables& variables) {
  if (!kDriver.reads_override) return "";
  std::string own = absl::StrCat(gpu::kOverride, "_", device.node());
  if (variables.contains(own)) return own;
  return variables.contains(gpu::kOverride) ? gpu::kOverride : "";
}

}  // namespace gfxdepot::agent
