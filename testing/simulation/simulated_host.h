// A made-up GPU host in a folder, for tests and the demo.
//
// A preloaded library stands in for the kernel driver under the real HIP
// runtime. Enumeration, overrides, the loader's target check, copies and
// launches are the runtime's own. No GPU instruction is executed: a kernel is
// retired by its CPU twin, and one that has no twin leaves its output alone.

#ifndef GFXDEPOT_TESTING_SIMULATION_SIMULATED_HOST_H_
#define GFXDEPOT_TESTING_SIMULATION_SIMULATED_HOST_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "os/file.h"
#include "os/process.h"
#include "testing/simulation/host_layout.h"

namespace gfxdepot::simulation {

class SimulatedHost {
 public:
  // One GPU for each processor, such as "gfx1030", after one CPU node. HIP 5.2
  // knows gfx803 to gfx1035 but not gfx942, and drops the GPUs that it does
  // not know. The folder is temporary.
  static absl::StatusOr<SimulatedHost> Create(
      const std::vector<std::string>& processors);
  // The same in a folder that stays.
  static absl::StatusOr<SimulatedHost> CreateIn(
      const Path& folder, const std::vector<std::string>& processors);

  // For --sysfs-root.
  Path sysfs_root() const { return folder_ / "sys"; }

  // Puts a process, and its children, on this host.
  EnvironmentChanges environment() const;

  // Both hold for GPU processes that start from now on. A fault replaces the
  // last one; an empty `processor` means all.
  absl::Status SetFault(Fault fault, const std::string& processor = "") const;
  absl::Status ReplaceGpus(const std::vector<std::string>& processors) const;

  // The names of the kernels that were launched so far, in order.
  std::vector<std::string> LaunchedKernels() const;

 private:
  explicit SimulatedHost(Path folder) : folder_(std::move(folder)) {}

  Path folder_;
  std::optional<TempFolder> temporary_;
};

// A folder that the check user can enter, for roots and programs.
TempFolder SharedTempFolder();

// gfxdepot-gpucheck among a test's runfiles, for CheckerOptions::program. The
// built gfxdepot finds its own.
Path CheckerForTests();

}  // namespace gfxdepot::simulation

#endif  // GFXDEPOT_TESTING_SIMULATION_SIMULATED_HOST_H_
