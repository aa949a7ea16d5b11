// What this host has: its GPUs, from the driver and from HIP, and its runtimes.
// Probing runs no kernel.

#ifndef GFXDEPOT_AGENT_HOST_PROBE_H_
#define GFXDEPOT_AGENT_HOST_PROBE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/host/checker.h"
#include "os/file.h"
#include "proto/device.pb.h"
#include "proto/resolution.pb.h"
#include "proto/validation.pb.h"

namespace gfxdepot::gpu {
class Tables;
}  // namespace gfxdepot::gpu

namespace gfxdepot::agent {

struct ProbeOptions {
  Path sysfs_root = "/sys";
  // Null means the compiled-in tables.
  const gpu::Tables* tables = nullptr;
  CheckerOptions checker = {};
  // Programs whose own HIP is asked if the host has none.
  std::vector<Path> programs = {};
};

struct HostFacts {
  // Every GPU, usable or not, in the runtime's order.
  std::vector<v1::Device> devices;
  // Those that programs can compute on: one for each of `profile.devices`.
  std::vector<v1::Device> usable_devices;
  // The same whatever overrides the caller's environment holds.
  v1::Profile profile;
  // Newest first.
  std::vector<v1::HipRuntime> runtimes;
  // What the user should know about the host as a whole.
  std::vector<std::string> notes;
  // What the check user lacked the rights for, where the caller may have them,
  // and the advice on it. It is among the notes too.
  std::string denial;
  // Of the GPUs, the driver and the runtimes. A validation holds for as long
  // as this stays the same.
  std::string fingerprint;
  // The runtimes that find no driver, or may not use it. Usually empty.
  std::string cut_off;
  // What Unchanged looks at, and what it must find.
  std::vector<std::string> watched_files;
  std::string stamp;
};

// Those that programs can compute on.
std::vector<v1::Device> UsableDevices(const v1::DeviceList& list);

// A host with no GPU, no driver or no working HIP is no error. Fails with
// kCancelled, or kInvalidArgument for a wrong sysfs root or check user.
absl::StatusOr<HostFacts> Probe(const ProbeOptions& options);

// Whether Probe would find `facts` again. It reads a few small files and starts
// no process, so a daemon can ask before every round.
bool Unchanged(const HostFacts& facts, const ProbeOptions& options);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_PROBE_H_
