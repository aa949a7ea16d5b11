// The variables that make HIP show each GPU as a plan has it. Pure.

#ifndef GFXDEPOT_POLICY_ENVIRONMENT_H_
#define GFXDEPOT_POLICY_ENVIRONMENT_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gpu/target.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::policy {

// For each device of a profile, its effective processor. Nothing hides it.
using Guises = std::vector<std::optional<gpu::Processor>>;

struct OverrideForms {
  // The runtime reads HSA_OVERRIDE_GFX_VERSION_N.
  bool per_node = false;
  // The plain one is to be set even if it does not suit every GPU in use.
  bool plain_too = false;
};

// The plain override is preferred, since Ollama reads no other. It reaches
// hidden GPUs too, so each that it does not suit gets one for its node.
std::map<std::string, std::string> EnvironmentFor(const v1::Profile& profile,
                                                  const Guises& effective,
                                                  OverrideForms forms);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_ENVIRONMENT_H_
