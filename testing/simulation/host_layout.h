// What SimulatedHost writes into a host's folder, and the driver reads.

#ifndef GFXDEPOT_TESTING_SIMULATION_HOST_LAYOUT_H_
#define GFXDEPOT_TESTING_SIMULATION_HOST_LAYOUT_H_

namespace gfxdepot::simulation {

// The environment variable that names the folder.
inline constexpr char kHostVariable[] = "GFXDEPOT_SIMULATED_HOST";

inline constexpr char kTopologyFolder[] = "sys/class/kfd/kfd/topology";
// A Fault as a number, then the id of each GPU that it strikes.
inline constexpr char kFaultFile[] = "fault";
// The driver adds a line for each kernel launch.
inline constexpr char kLaunchFile[] = "launches";

// The GPU of topology node N has the id kGpuIdBase + N.
inline constexpr unsigned kGpuIdBase = 4000;

enum class Fault {
  kNone,
  // These strike one processor, or all.
  kWrongResults,
  kCrash,
  kHang,
  kOutOfMemory,
  // These strike the host's /dev/kfd. Its sysfs stays as it is.
  kNoDriver,
  kNoPermission,
};

}  // namespace gfxdepot::simulation

#endif  // GFXDEPOT_TESTING_SIMULATION_HOST_LAYOUT_H_
