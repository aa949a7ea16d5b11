// The part of platform.h that is about the machine's hardware.

#include <winsock2.h>
#include <ws2ipdef.h>
// These need those first.
#include <cfgmgr32.h>
#include <devguid.h>
#include <iphlpapi.h>
#include <re2/re2.h>
#include <setupapi.h>

#include <optional>
#include <span>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "agent/host/platform.h"
#include "gpu/sighting.h"
#include "os/calls_windows.h"
#include "os/registry_windows.h"

namespace gfxdepot::agent {
namespace {

using Hive = RegistryValue::Hive;

// One of AMD's, as the Device Manager shows it.
struct Card {
  gpu::Sighting sighting;
  std::string driver_maker;
  std::string driver_version;
  // The Device Manager's code; 0 if it works.
  ULONG problem = 0;
};

class Properties {
 public:
  Properties(HDEVINFO all, SP_DEVINFO_DATA& device)
      : all_(all), device_(device) {}

  // The first, of a list.
  std::string Text(DWORD property) const {
    std::wstring text(2048, L'\0');
    Read(property, text.data(), text.size());
    text.resize(text.find(L'\0'));
    return Narrow(text);
  }

  std::optional<DWORD> Number(DWORD property) const {
    DWORD number = 0;
    if (!Read(property, &number, sizeof number)) return std::nullopt;
    return number;
  }

  std::string OfDriver(const char* name) const {
    const RegistryValue value = {
        Hive::kMachine,
        R"(SYSTEM\CurrentControlSet\Control\Class\)" + Text(SPDRP_DRIVER),
        name};
    return value.Text().value_or("");
  }

 private:
  bool Read(DWORD property, void* out, DWORD size) const {
    return SetupDiGetDeviceRegistryPropertyW(all_, &device_, property, nullptr,
                                             static_cast<BYTE*>(out), size,
                                             nullptr);
  }

  HDEVINFO all_;
  SP_DEVINFO_DATA& device_;
};

std::optional<Card> CardOf(HDEVINFO all, SP_DEVINFO_DATA& device) {
  const Properties properties(all, device);
  uint32_t id = 0;
  if (!RE2::PartialMatch(properties.Text(SPDRP_HARDWAREID),
                         R"((?i)^PCI\\VEN_1002&DEV_([0-9A-F]{4}))",
                         RE2::Hex(&id))) {
    return std::nullopt;
  }
  Card card = {{.name = properties.Text(SPDRP_DEVICEDESC), .device_id = id},
               properties.OfDriver("ProviderName"),
               properties.OfDriver("DriverVersion")};
  const std::optional<DWORD> bus = properties.Number(SPDRP_BUSNUMBER);
  const std::optional<DWORD> place = properties.Number(SPDRP_ADDRESS);
  if (bus && place) {
    // The slot is the upper half of the second, and the function its lower.
    card.sighting.pci_address = gpu::PciAddress(
        /*domain=*/0, (*bus & 0xff) << 8 | (*place >> 16) << 3 | (*place & 7));
  }
  ULONG state = 0;
  if (CM_Get_DevNode_Status(&state, &card.problem, device.DevInst, 0) !=
          CR_SUCCESS ||
      (state & DN_HAS_PROBLEM) == 0) {
    card.problem = 0;
  }
  return card;
}

// Those that are plugged in. The registry also keeps those that once were.
std::vector<Card> ListCards() {
  std::vector<Card> cards;
  HDEVINFO all = SetupDiGetClassDevsW(&GUID_DEVCLASS_DISPLAY, nullptr, nullptr,
                                      DIGCF_PRESENT);
  SP_DEVINFO_DATA device{};
  device.cbSize = sizeof device;
  for (DWORD index = 0; SetupDiEnumDeviceInfo(all, index, &device); ++index) {
    if (std::optional<Card> card = CardOf(all, device)) cards.push_back(*card);
  }
  SetupDiDestroyDeviceInfoList(all);
  return cards;
}

std::string WhyUnusable(const Card& card) {
  if (card.problem == CM_PROB_DISABLED) return "it is disabled";
  if (card.problem != 0) {
    return absl::StrCat("the Device Manager shows code ", card.problem,
                        " for it");
  }
  return card.driver_maker == "Microsoft" ? "AMD's driver is not installed"
                                          : "";
}

}  // namespace

const DriverTraits kDriver = {.device_list = "HIP_VISIBLE_DEVICES",
                              .reads_override = false,
                              .agrees_with_hip = false,
                              .resets_add_up = true};

absl::StatusOr<v1::DeviceList> ReadDevices(const Path& /*sysfs_root*/,
                                           const gpu::Tables& tables) {
  v1::DeviceList list;
  for (const Card& card : ListCards()) {
    v1::Device& device = *list.add_devices() = Weigh(card.sighting, tables);
    device.set_node(list.devices_size());
    device.set_unusable_reason(WhyUnusable(card));
  }
  if (list.devices().empty()) list.add_notes("Windows lists no AMD GPU.");
  return list;
}

std::string DriverVersion(const Path& /*sysfs_root*/) {
  std::string versions;
  for (const Card& card : ListCards()) versions += card.driver_version + " ";
  return versions;
}

// Any user may use a GPU, and through no file.
std::set<std::string> DriverFiles() { return {}; }
std::vector<std::string> DeviceGroups() { return {}; }
std::vector<Path> DeviceFiles(const Path& /*sysfs_root*/) { return {}; }

void DescribeSystem(v1::Profile& profile) {
  profile.set_os("windows");
  profile.set_cpu("x86_64");
}

std::string BootId() {
  const RegistryValue count = {
      Hive::kMachine,
      R"(SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\)"
      "PrefetchParameters",
      "BootId"};
  return count.Number() ? absl::StrCat(*count.Number()) : "";
}

std::vector<std::string> NetworkAddresses(const Path& /*sysfs_root*/) {
  std::vector<std::string> addresses;
  MIB_IF_TABLE2* table = nullptr;
  if (GetIfTable2(&table) != NO_ERROR) return addresses;
  for (const MIB_IF_ROW2& card : std::span(table->Table, table->NumEntries)) {
    if (card.InterfaceAndOperStatusFlags.HardwareInterface &&
        card.PhysicalAddressLength > 0) {
      addresses.push_back(absl::BytesToHexString(
          {reinterpret_cast<const char*>(card.PermanentPhysicalAddress),
           card.PhysicalAddressLength}));
    }
  }
  FreeMibTable(table);
  return addresses;
}

}  // namespace gfxdepot::agent
