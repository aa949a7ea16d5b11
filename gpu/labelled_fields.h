// Readers for the tools that print a GPU as a run of labelled fields.

#ifndef GFXDEPOT_GPU_LABELLED_FIELDS_H_
#define GFXDEPOT_GPU_LABELLED_FIELDS_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/sighting.h"
#include "gpu/tables.h"

namespace gfxdepot::gpu {

// The GPUs of each tool whose output is in `report`, one list for each tool. A
// list is empty if the tool saw none. Lines may be missing or run together.
std::vector<std::vector<Sighting>> ReadListings(absl::string_view report,
                                                const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_LABELLED_FIELDS_H_
