// The machine that a decision is for: this host, or one that a user describes.

#ifndef GFXDEPOT_AGENT_HOST_MACHINE_PROFILE_H_
#define GFXDEPOT_AGENT_HOST_MACHINE_PROFILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/host/probe.h"

namespace gfxdepot::agent {

struct MachineQuery {
  // Names, PCI ids or archs. With none, this host is probed.
  std::vector<std::string> devices = {};
  // Each, unless it is empty, in place of what the machine has.
  std::string os = {};
  std::string hip_version = {};
};

// Adds to `notes` why a GPU is not known or cannot be used.
absl::StatusOr<v1::Profile> MachineProfile(const MachineQuery& query,
                                           ProbeOptions probe,
                                           const v1::GpuRules& rules,
                                           std::vector<std::string>& notes);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_MACHINE_PROFILE_H_
