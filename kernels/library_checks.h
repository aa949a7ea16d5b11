// What a staged library is asked to do. Each check is recorded, and the first
// failure ends the process (report.h).

#ifndef GFXDEPOT_KERNELS_LIBRARY_CHECKS_H_
#define GFXDEPOT_KERNELS_LIBRARY_CHECKS_H_

#include <string>
#include <vector>

#include "kernels/hip.h"
#include "kernels/references.h"
#include "kernels/system.h"

namespace gfxdepot::kernels {

struct LoadedLibrary {
  const Hip& hip;
  const SharedLibrary& library;
  Random& random;
};

// Computes through the library and compares with the CPU.
using Computation = void (*)(const LoadedLibrary& subject);

// For "rocblas", "hipblaslt" and "rocrand"; null for any other interface.
Computation FindComputation(const std::string& interface);

// Has HIP load each bundle that the library embeds, for the current device.
void LoadEmbeddedCode(const Hip& hip, const SharedLibrary& library);

void LoadCodeFiles(const Hip& hip, const std::vector<std::string>& paths);

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_LIBRARY_CHECKS_H_
