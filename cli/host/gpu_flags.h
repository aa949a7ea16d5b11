// The flags of every command that looks at this host's GPUs.

#ifndef GFXDEPOT_CLI_HOST_GPU_FLAGS_H_
#define GFXDEPOT_CLI_HOST_GPU_FLAGS_H_

#include <string>

#include "absl/time/time.h"
#include "agent/host/probe.h"
#include "cli/command.h"

namespace gfxdepot::cli {

inline void AddSysfsFlag(Flags& flags, std::string& sysfs_root) {
  flags.Add("--sysfs-root", &sysfs_root, "The folder that stands for /sys",
            "DIR", "GFXDEPOT_SYSFS_ROOT");
}

struct GpuFlags {
  explicit GpuFlags(Flags& flags) {
    AddSysfsFlag(flags, sysfs_root);
    flags.Add("--check-user", &check_user,
              "Touch the GPU as this user (needs root). By default root "
              "uses gfxdepot-check or nobody, or a folder's owner",
              "USER");
    flags.Add("--check-timeout", &check_timeout,
              "How long a check of a GPU may go without progress", "TIME");
  }

  agent::ProbeOptions Options() const {
    return {.sysfs_root = sysfs_root,
            .checker = {.user = check_user,
                        .sysfs_root = sysfs_root,
                        .timeout = check_timeout}};
  }

  std::string sysfs_root = "/sys";
  std::string check_user;
  absl::Duration check_timeout = agent::CheckerOptions().timeout;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_GPU_FLAGS_H_
