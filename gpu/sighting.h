// What one place in a text says about one GPU, and the weighing of it. Readers
// make sightings, and census.h tells which of them are of the same GPU.

#ifndef GFXDEPOT_GPU_SIGHTING_H_
#define GFXDEPOT_GPU_SIGHTING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/tables.h"
#include "proto/device.pb.h"

namespace gfxdepot::gpu {

// The largest hosts have 64 partitions.
inline constexpr size_t kMaxDevices = 1024;
// A log of the largest size, with a GPU in every line, has fewer.
inline constexpr size_t kMaxSightings = 100000;
// No description of one device is longer.
inline constexpr size_t kMaxDescriptionSize = 1000;

// How well a sighting shows that the machine has such a GPU. One that is weaker
// than kStated can tell more of a GPU, but makes one only if nothing stronger
// does.
enum class Strength {
  // A CPU's name, or a PCI id that may be of anything.
  kImplied,
  // An arch or a codename in a sentence.
  kPassing,
  // An arch that a script or a person labels as the GPU's, or a product's name
  // that is not known.
  kClaimed,
  // A product's name, a PCI id, or an arch that a runtime prints for a device
  // or in an error.
  kStated,
};

// A place in an enumeration of devices. Two places on one roster are two GPUs,
// however alike.
struct Seat {
  std::string roster;
  size_t index = 0;
  // The index is the one that HIP gives the device.
  bool runtime = false;
};

struct Sighting {
  // The arch as a tool printed it, which an override falsifies.
  std::optional<Target> printed = {};
  std::string name = {};
  std::optional<uint32_t> device_id = {};
  std::string pci_address = {};
  uint32_t node = 0;
  Strength strength = Strength::kStated;
  std::optional<Seat> seat = {};
};

// Reads one description of a device. Empty if it is not of an AMD GPU.
std::optional<Sighting> SightingOf(absl::string_view text,
                                   const Tables& tables);

// The processors that the name allows. Empty if it tells nothing.
ProcessorSet ProcessorsNamed(absl::string_view name, const Tables& tables);

// Whether the name holds those of GPUs with different processors.
bool NamesSeveralGpus(absl::string_view name, const Tables& tables);

// Trusts the PCI id, then an unambiguous name, then the printed arch.
v1::Device Weigh(const Sighting& sighting, const Tables& tables);

// Whether the text names a CPU or an NPU.
bool NamesCpu(absl::string_view text);

// Whether it names a part of a card or a CPU that is not the GPU, such as its
// audio. Those carry the GPU's codename too.
bool NamesOtherFunction(absl::string_view text);

// Turns what a reader has taken into spaces. Lines and offsets stay.
void Blank(std::string& text, size_t at, size_t size);

// From KFD's `domain` and `location_id`, which rocminfo calls BDFID.
std::string PciAddress(uint64_t domain, uint64_t location);

// The processor with the sramecc state in KFD's `capability`, if it has one.
Target WithSramecc(const Processor& processor, uint64_t capability,
                   const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_SIGHTING_H_
