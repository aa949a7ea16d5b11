// Where HIP knows better than the driver's list which GPUs there are. Pure.

#ifndef GFXDEPOT_AGENT_HOST_DEVICE_ORDER_H_
#define GFXDEPOT_AGENT_HOST_DEVICE_ORDER_H_

#include "absl/types/span.h"
#include "agent/host/checker.h"
#include "proto/device.pb.h"

namespace gfxdepot::agent {

// Takes HIP's GPUs if the driver lists none that can be used, as under WSL.
void AdoptDevicesOfHip(absl::Span<const ListedGpu> of_hip,
                       v1::DeviceList& list);

// Puts the driver's GPUs into HIP's order, by which variables number them, and
// last those that HIP does not list. A processor that HIP contradicts is
// dropped.
void FollowHip(absl::Span<const ListedGpu> of_hip, v1::DeviceList& list);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_DEVICE_ORDER_H_
