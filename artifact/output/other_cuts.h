// Whether a folder holds the code of other processors than a cut's. A folder
// has no record of what was written to it, so its files must tell.

#ifndef GFXDEPOT_ARTIFACT_OUTPUT_OTHER_CUTS_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_OTHER_CUTS_H_

#include "absl/status/statusor.h"
#include "artifact/cut.h"
#include "artifact/manifest.h"
#include "gpu/tables.h"
#include "os/file.h"

namespace gfxdepot::artifact {

struct CutPurpose {
  // The true processors of the GPUs that it is for.
  gpu::ProcessorSet devices;
  // Those whose code it holds.
  gpu::ProcessorSet code;
  // It is the whole upload.
  bool whole = false;
};

// The processors that `folder` serves, and would not once `cut`, of `manifest`,
// is written there. Nothing tells a device's substitute from another's own
// code, so it counts.
absl::StatusOr<gpu::ProcessorSet> ProcessorsBrokenBy(const Manifest& manifest,
                                                     const Cut& cut,
                                                     const CutPurpose& purpose,
                                                     const Path& folder);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_OTHER_CUTS_H_
