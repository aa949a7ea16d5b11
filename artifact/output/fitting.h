// What becomes of a cut on a system that has no links, or not every name.

#ifndef GFXDEPOT_ARTIFACT_OUTPUT_FITTING_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_FITTING_H_

#include <optional>

#include "absl/status/statusor.h"
#include "artifact/cut.h"

namespace gfxdepot::artifact {

// The cut with a copy of its file in place of each link. kDataLoss for a name
// that Windows cannot have, and for a link to anything but a file. Pure.
absl::StatusOr<Cut> FitToWindows(Cut cut);

// That, on Windows. Nothing where the cut can be written as it is.
absl::StatusOr<std::optional<Cut>> FitToThisSystem(const Cut& cut);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_FITTING_H_
