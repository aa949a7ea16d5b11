// Why, by its log, a program does not use the GPU.

#ifndef GFXDEPOT_GPU_LOG_CAUSES_H_
#define GFXDEPOT_GPU_LOG_CAUSES_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "gpu/arch_mentions.h"
#include "gpu/identify.h"
#include "gpu/tables.h"

namespace gfxdepot::gpu {

// What was found on the way to a Reading.
struct Findings {
  absl::Span<const ArchMention> archs;
  ProcessorSet false_claims;
  // The text has the override's variable, and not only its effect.
  bool override_shown = false;
};

// Each cause with its next step, and no more than the text shows. `reading` has
// its devices, its `os` and its override.
std::vector<std::string> CausesIn(const std::string& text,
                                  const Reading& reading,
                                  const Findings& findings,
                                  const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_LOG_CAUSES_H_
