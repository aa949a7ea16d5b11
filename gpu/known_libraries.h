// What is known of ROCm's maths libraries: data/libraries.tsv, which explains
// the fields. Text that does not apply is empty.

#ifndef GFXDEPOT_GPU_KNOWN_LIBRARIES_H_
#define GFXDEPOT_GPU_KNOWN_LIBRARIES_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace gfxdepot::gpu {

struct KnownLibrary {
  std::string name;
  std::string kernels_folder;
  std::string kernels_variable;
  std::string file_variable;
  std::string file;
  std::string check;
  bool examined_by_doctor;
};

// In the table's order.
const std::vector<KnownLibrary>& KnownLibraries();

// Null for any other name.
const KnownLibrary* FindKnownLibrary(absl::string_view name);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_KNOWN_LIBRARIES_H_
