// What a library on this machine's disk is, from its headers alone: nothing is
// hashed, so a gigabyte takes milliseconds.

#ifndef GFXDEPOT_ARTIFACT_INGEST_INSTALLED_H_
#define GFXDEPOT_ARTIFACT_INGEST_INSTALLED_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "os/file.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

struct InstalledLibrary {
  // "rocblas", for librocblas.so.4.4 and for rocblas.dll.
  std::string name;
  // As in ArtifactSummary.
  std::string os;
  std::string cpu;
  // Empty for a DLL.
  std::string soname;
  // The major version of HIP that it links; 0 if it links none.
  uint32_t hip_major = 0;
  // The targets for which it is complete: "gfx1030", "gfx90a:xnack-".
  std::vector<std::string> targets;
  std::vector<v1::Problem> problems;
};

// Reads an ELF or PE file, following links. If `kernels`, its Tensile folder,
// is given, a target must be complete in both. kDataLoss for any other file.
absl::StatusOr<InstalledLibrary> ReadInstalledLibrary(const Path& binary,
                                                      const Path& kernels = {});

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_INSTALLED_H_
