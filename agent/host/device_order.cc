#include "agent/host/device_order.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

// Greater is better. 0 if the two are different GPUs.
int Likeness(const v1::Device& device, const ListedGpu& seen) {
  if (!device.pci_address().empty()) {
    return PciSlotOf(device.pci_address()) == PciSlotOf(seen.pci_address) ? 3
                                                                          : 0;
  }
  if (device.processor().empty()) return 1;
  return device.processor() == gpu::ProcessorNameOf(seen.target) ? 2 : 0;
}

}  // namespace

void AdoptDevicesOfHip(absl::Span<const ListedGpu> of_hip,
                       v1::DeviceList& list) {
  if (std::ranges::count(list.devices(), "", &v1::Device::unusable_reason) >
      0) {
    return;
  }
  list.Clear();
  FollowHip(of_hip, list);
  list.add_notes("sysfs shows no GPU but HIP does, as under WSL");
}

void FollowHip(absl::Span<const ListedGpu> of_hip, v1::DeviceList& list) {
  std::vector rest(list.devices().begin(), list.devices().end());
  list.Clear();
  for (const ListedGpu& seen : of_hip) {
    v1::Device& device = *list.add_devices();
    const auto best = std::ranges::max_element(
        rest, {}, [&](const v1::Device& one) { return Likeness(one, seen); });
    if (best != rest.end() && Likeness(*best, seen) > 0) {
      device.set_pci_id(best->pci_id());
      device.set_name(best->name());
      if (best->processor() == gpu::ProcessorNameOf(seen.target)) {
        device = *best;
      }
      rest.erase(best);
    }
    device.clear_unusable_reason();
    device.set_pci_address(seen.pci_address);
    device.set_integrated(device.integrated() || seen.integrated);
  }
  list.mutable_devices()->Add(rest.begin(), rest.end());
  for (int i = 0; i < list.devices_size(); ++i) {
    list.mutable_devices(i)->set_node(i + 1);
  }
}

}  // namespace gfxdepot::agent
