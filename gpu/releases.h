// What differs between the releases of ROCm and of HIP. The files in data/ name
// the sources.

#ifndef GFXDEPOT_GPU_RELEASES_H_
#define GFXDEPOT_GPU_RELEASES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/target.h"

namespace gfxdepot::gpu {

// The HIP that comes with a release of ROCm.
struct HipRelease {
  // 0 if `version` has none.
  int major() const;

  // "7.15" for ROCm 10.0.1. Where the two have one number, ROCm's own text.
  std::string version;
  // The release is newer than all that are known, so its HIP is `version` or a
  // later one, perhaps of another major.
  bool or_later = false;
};

// Text that is no version comes back as it is.
HipRelease HipOfRocm(absl::string_view rocm_version);

// No HIP before this one loads generic code on the device: "6.4".
std::string FirstHipForGenericCode(const Processor& device);

// Whether rocBLAS hands its GEMMs to hipBLASLt there, unless it is told not to.
bool RocblasUsesHipblaslt(const Processor& device);

// A folder in which a library looks for its Tensile kernels by itself.
struct KernelPlace {
  // From the folder of the library's file.
  std::string path;
  // Every build for this major version of HIP, or a later one, looks there.
  // Empty if only some builds do.
  std::optional<int> hip_major;
};

std::vector<KernelPlace> KernelPlacesOf(absl::string_view library);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_RELEASES_H_
