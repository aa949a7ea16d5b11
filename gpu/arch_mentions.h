// Tells, for each arch in a log, whether it is a device's or some code's.

#ifndef GFXDEPOT_GPU_ARCH_MENTIONS_H_
#define GFXDEPOT_GPU_ARCH_MENTIONS_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/sighting.h"
#include "gpu/target.h"

namespace gfxdepot::gpu {

enum class ArchRole {
  kDevice,
  // In a program's list of what it has code for.
  kInstalled,
  // In the name of a folder or a package, or in a build's setting.
  kBuild,
};

struct ArchMention {
  Target target;
  // Offsets in the text.
  size_t begin = 0;
  size_t end = 0;
  ArchRole role = ArchRole::kBuild;
  // These are a device's. It has a seat if it is in a list of devices.
  Strength strength = Strength::kStated;
  std::optional<Seat> seat = {};
};

// In the order of the text. It stops after more than kMaxSightings.
std::vector<ArchMention> FindArchs(absl::string_view text);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_ARCH_MENTIONS_H_
