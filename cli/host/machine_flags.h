// The flags that say which machine a decision is for: this host, or one that
// the user describes.

#ifndef GFXDEPOT_CLI_HOST_MACHINE_FLAGS_H_
#define GFXDEPOT_CLI_HOST_MACHINE_FLAGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "cli/host/gpu_flags.h"
#include "proto/device.pb.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::cli {

struct Machine {
  v1::Profile profile;
  // Why a GPU is not known or cannot be used.
  std::vector<std::string> notes;
};

class MachineFlags {
 public:
  void Declare(Flags& flags);

  bool described() const { return !devices_.empty(); }
  // Empty if it was not given.
  const std::string& os() const { return os_; }

  // Probes this host, unless a machine was described.
  absl::StatusOr<Machine> Read(const v1::GpuRules& rules) const;

 private:
  std::vector<std::string> devices_;
  std::string os_;
  std::string hip_;
  GpuFlags gpu_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_MACHINE_FLAGS_H_
