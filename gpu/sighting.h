// What one source says about one GPU, and the weighing of it.

#ifndef GFXDEPOT_GPU_SIGHTING_H_
#define GFXDEPOT_GPU_SIGHTING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/tables.h"
#include "proto/device.pb.h"

namespace gfxdepot::gpu {

struct Sighting {
  // The arch as a tool printed it, which an override falsifies.
  std::optional<Target> printed;
  std::string name;
  std::optional<uint32_t> device_id;
  std::string pci_address;
  uint32_t node = 0;
};

// Reads one description of a device. Empty if it is not of an AMD GPU.
std::optional<Sighting> SightingOf(absl::string_view text,
                                   const Tables& tables);

// Trusts the PCI id, then an unambiguous name, then the printed arch.
v1::Device Weigh(const Sighting& sighting, const Tables& tables);

// Whether the text names a CPU or an NPU.
bool NamesCpu(absl::string_view text);

// From KFD's `domain` and `location_id`, which rocminfo calls BDFID.
std::string PciAddress(uint64_t domain, uint64_t location);

// The processor with the sramecc state in KFD's `capability`, if it has one.
Target WithSramecc(const Processor& processor, uint64_t capability,
                   const Tables& tables);

// The GPUs in `report` of each tool that prints a GPU as a run of labelled
// fields, one list for each tool. A list is empty if the tool saw none. Lines
// may be missing or run together.
std::vector<std::vector<Sighting>> ReadListings(absl::string_view report,
                                                const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_SIGHTING_H_
