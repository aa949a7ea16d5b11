// From all the sightings in a text to its GPUs, each once.

#ifndef GFXDEPOT_GPU_CENSUS_H_
#define GFXDEPOT_GPU_CENSUS_H_

#include <optional>
#include <vector>

#include "gpu/sighting.h"
#include "gpu/tables.h"
#include "gpu/target.h"

namespace gfxdepot::gpu {

// What the text shows of HSA_OVERRIDE_GFX_VERSION.
struct OverrideFacts {
  // It does nothing on Windows.
  bool possible = true;
  // The value that is in force, if the text shows one.
  std::optional<Processor> shown = {};
};

struct Census {
  // All that was seen of each GPU. They are in the order of a roster that has
  // them all, or else in that of their first sightings.
  std::vector<Sighting> gpus;
  // That roster is the runtime's, and has no gap.
  bool runtime_order = false;
  // Archs that were claimed for a GPU, and are none's.
  ProcessorSet false_claims;
};

// Sightings are of one GPU unless something tells them apart: their hardware,
// their addresses, or their seats on a roster. Empty past kMaxDevices.
std::optional<Census> TakeCensus(const std::vector<Sighting>& sightings,
                                 const OverrideFacts& override_facts,
                                 const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_CENSUS_H_
