// The search behind Resolve: an effective processor for each kind of device,
// and a build for each name.

#ifndef GFXDEPOT_POLICY_ASSIGNMENT_H_
#define GFXDEPOT_POLICY_ASSIGNMENT_H_

#include <optional>
#include <string>
#include <vector>

#include "gpu/tables.h"
#include "policy/build.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::policy {

// Devices that are alike, and so get the same.
struct DeviceKind {
  gpu::Target target;
  bool integrated = false;
  int count = 0;
};

struct HostGpus {
  std::vector<DeviceKind> kinds;
  // For each device; empty if its processor is not known.
  std::vector<std::optional<size_t>> kind_of;
};

// The builds of one name, the newest first.
using Builds = std::vector<Build>;

struct Assignment {
  // For each kind; empty if it is hidden.
  std::vector<std::optional<gpu::Processor>> effective;
  // For each name; null if none fits.
  std::vector<const Build*> chosen;
};

Assignment BestAssignment(const std::vector<DeviceKind>& kinds,
                          const std::vector<Builds>& names,
                          const gpu::Tables& tables);

// Puts a plan into words: what each device gets of one name, and why each other
// build was refused.
// `chosen` points into `builds`, or is null.
v1::Choice ExplainChoice(const std::string& name, const Builds& builds,
                         const Build* chosen, const HostGpus& host,
                         const Assignment& plan, const gpu::Tables& tables);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_ASSIGNMENT_H_
