#include "gpu/sysfs.h"

#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/sighting.h"

namespace gfxdepot::gpu {
namespace {

constexpr size_t kMaxAttributeSize = 1 << 16;

using Properties = std::map<std::string, uint64_t>;

// Empty if the node cannot be read, as in a container that is denied it.
Properties ReadProperties(const Path& node) {
  const std::string text =
      ReadFile(node / "properties", kMaxAttributeSize).value_or("");
  Properties properties;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::pair<std::string, absl::string_view> pair =
        absl::StrSplit(line, absl::MaxSplits(' ', 1));
    uint64_t value = 0;
    if (absl::SimpleAtoi(pair.second, &value)) properties[pair.first] = value;
  }
  return properties;
}

v1::Device DeviceOfNode(Properties& node, const Tables& tables) {
  Sighting sighting;
  sighting.device_id = node["device_id"];
  sighting.pci_address = PciAddress(node["domain"], node["location_id"]);
  v1::Device device = Weigh(sighting, tables);
  // No override reaches the driver, so here its word beats the PCI id.
  const auto processor = Processor::FromKfdVersion(node["gfx_target_version"]);
  if (!processor.ok()) return device;
  if (device.processor() != processor->name()) {
    v1::Device bare;
    bare.set_pci_id(device.pci_id());
    bare.set_pci_address(device.pci_address());
    device = std::move(bare);
  }
  tables.Describe(node.contains("capability")
                      ? WithSramecc(*processor, node["capability"], tables)
                      : Target(*processor),
                  device);
  return device;
}

// Returns how many nodes could not be read.
int AddKfdDevices(const Path& root, const Tables& tables,
                  v1::DeviceList& list) {
  const Path folder = root / "class/kfd/kfd/topology/nodes";
  const Path render_folder = root / "../dev/dri";
  std::map<uint32_t, std::string> nodes;
  for (const std::string& name : NamesIn(folder)) {
    uint32_t number = 0;
    if (absl::SimpleAtoi(name, &number)) nodes[number] = name;
  }
  int denied = 0;
  uint32_t counted = 0;
  std::vector<v1::Device> unusable;
  for (const auto& [number, name] : nodes) {
    Properties node = ReadProperties(folder / name);
    if (node.empty()) {
      ++denied;
    } else if (node["simd_count"] == 0) {
      ++counted;
    } else {
      v1::Device device = DeviceOfNode(node, tables);
      device.set_render_minor(node["drm_render_minor"]);
      const std::string render = absl::StrCat("renderD", device.render_minor());
      if (Exists(render_folder) && !Exists(render_folder / render)) {
        device.set_unusable_reason(absl::StrCat(
            "/dev/dri/", render, " is missing; pass it into the container"));
        unusable.push_back(std::move(device));
      } else {
        device.set_node(counted++);
        *list.add_devices() = std::move(device);
      }
    }
  }
  list.mutable_devices()->Add(unusable.begin(), unusable.end());
  return denied;
}

uint32_t ReadHex(const Path& path) {
  uint32_t value = 0;
  const std::string text = ReadFile(path, kMaxAttributeSize).value_or("");
  return absl::SimpleHexAtoi(text, &value) ? value : 0;
}

bool IsAmdGpu(const Path& pci_device) {
  constexpr uint32_t kDisplay = 0x03;
  constexpr uint32_t kAccelerator = 0x12;
  if (ReadHex(pci_device / "vendor") != kAmdVendorId) return false;
  const uint32_t kind = ReadHex(pci_device / "class") >> 16;
  return kind == kDisplay || kind == kAccelerator;
}

std::string WhyUnusable(const std::string& driver) {
  if (driver.empty()) {
    return "no driver is bound to it; run `sudo modprobe amdgpu`, and see "
           "`sudo dmesg` for missing firmware";
  }
  if (driver == "amdgpu") {
    return "amdgpu did not set it up for compute; see `sudo dmesg | grep kfd`";
  }
  return absl::StrCat("it is bound to ", Printable(driver), ", not to amdgpu");
}

void AddOtherCards(const Path& root, bool nodes_denied, const Tables& tables,
                   v1::DeviceList& list) {
  // KFD puts a partition's number in place of the function.
  const auto slot = [](const std::string& address) {
    return address.substr(0, address.rfind('.'));
  };
  std::set<std::string> computing;
  for (const v1::Device& device : list.devices()) {
    computing.insert(slot(device.pci_address()));
  }
  const Path folder = root / "bus/pci/devices";
  for (const std::string& address : NamesIn(folder)) {
    const Path card = folder / address;
    if (computing.contains(slot(address)) || !IsAmdGpu(card)) continue;
    const std::string driver =
        Path(ReadLink(card / "driver").value_or("")).filename().string();
    if (driver == "amdgpu" && nodes_denied) continue;
    Sighting sighting;
    sighting.device_id = ReadHex(card / "device");
    sighting.pci_address = ValidUtf8(address);
    v1::Device& device = *list.add_devices() = Weigh(sighting, tables);
    device.set_unusable_reason(WhyUnusable(driver));
  }
}

}  // namespace

absl::StatusOr<v1::DeviceList> ReadSysfs(const Path& root,
                                         const Tables& tables) {
  RETURN_IF_ERROR(ListFolder(root).status());
  v1::DeviceList list;
  const int denied = AddKfdDevices(root, tables, list);

  AddOtherCards(root, denied > 0, tables, list);
  if (denied > 0) {
    list.add_notes(absl::StrCat(
        Count(denied, "topology node"),
        " could not be read, as when a container is not given every GPU."));
  } else if (list.devices().empty()) {
    list.add_notes("The kernel lists no AMD GPU.");
  }
  return list;
}

}  // namespace gfxdepot::gpu
