// A small library with rocBLAS's interface, layout and real device code, whose
// kernels have CPU twins, so that a simulated host can prove it.

#ifndef GFXDEPOT_TESTING_SIMULATION_TEST_LIBRARY_H_
#define GFXDEPOT_TESTING_SIMULATION_TEST_LIBRARY_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "os/file.h"

namespace gfxdepot::simulation {

// What the library's GEMM kernel does wrong. With kUnloadable it is sound, but
// HIP cannot load another code file, which no product needs.
enum class Flaw { kNone, kWrongResults, kCrash, kHang, kUnloadable };

struct TestLibrary {
  // The version is "0.RELEASE".
  int release = 1;
  Flaw flaw = Flaw::kNone;
  // Empty means all.
  std::string flawed_processor = {};
  // Those that get kernels: these, or some of them.
  std::vector<std::string> processors = {"gfx900", "gfx906",  "gfx908",
                                         "gfx90a", "gfx1010", "gfx1030"};
  // The HIP that it links: 5 or 6.
  int hip_major = 5;
  // A family as Tensile names it, in all forms or in one: "SS", "HH_HPA TN".
  // The flaw is in this one, or if it is empty in all.
  std::string flawed_family = {};
  // The library says that it has no kernel for this one.
  std::string lacking_family = {};
  // If set, products go to hipBLASLt, which has this flaw, unless
  // ROCBLAS_USE_HIPBLASLT is 0.
  std::optional<Flaw> handed_over = {};
};

// Writes a pack named "rocblas" that can be uploaded or given to --from:
// lib/librocblas.so.0.RELEASE, its soname's link and lib/rocblas/library/.
absl::Status WriteTestLibrary(const Path& folder,
                              const TestLibrary& library = {});

// Only its `library` folder. `code` gives a processor's build of its kernels.
absl::Status WriteTestKernels(
    const Path& folder, const TestLibrary& library,
    absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> code);

}  // namespace gfxdepot::simulation

#endif  // GFXDEPOT_TESTING_SIMULATION_TEST_LIBRARY_H_
