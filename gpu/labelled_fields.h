// Reads the tools that print a GPU as a run of labelled fields: rocminfo,
// hipInfo, amd-smi, rocm-smi, clinfo and KFD's `properties`.

#ifndef GFXDEPOT_GPU_LABELLED_FIELDS_H_
#define GFXDEPOT_GPU_LABELLED_FIELDS_H_

#include <string>
#include <vector>

#include "gpu/sighting.h"
#include "gpu/tables.h"

namespace gfxdepot::gpu {

// The GPUs that such tools list, each tool's on a roster of its own. Lines may
// be missing or run together. The fields of each GPU are blanked in `text`, so
// that no other reader takes them again.
std::vector<Sighting> TakeListings(std::string& text, const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_LABELLED_FIELDS_H_
