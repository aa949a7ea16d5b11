// What HIP makes of the variables that hide GPUs or rename their processors.

#ifndef GFXDEPOT_AGENT_HOST_STEERING_H_
#define GFXDEPOT_AGENT_HOST_STEERING_H_

#include <string>
#include <vector>

#include "os/this_process.h"
#include "proto/device.pb.h"

namespace gfxdepot::agent {

// Whether the variable hides GPUs or renames their processors.
bool IsSteering(const std::string& name);

// Whether HIP's own list counts within that of a runtime beneath it.
bool HasRocrList();

// The variables in force that filter devices, in the order in which they apply.
std::vector<std::string> DeviceFilters(const Variables& variables);

// Those of `devices` that a program sees, in its order. A list that names a
// device by its UUID is taken to be right, and filters nothing. An empty one
// hides all, as it does on HIP 5.6 and later.
std::vector<v1::Device> VisibleDevices(std::vector<v1::Device> devices,
                                       const Variables& variables);

// The name of the override that applies to the device. Empty if none does.
std::string OverrideFor(const v1::Device& device, const Variables& variables);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_STEERING_H_
