// The flags that `resolve` and `fetch` share.

#ifndef GFXDEPOT_CLI_HOST_ORDER_FLAGS_H_
#define GFXDEPOT_CLI_HOST_ORDER_FLAGS_H_

#include <set>
#include <string>

#include "agent/host/machine_profile.h"
#include "cli/host/depot_flags.h"
#include "cli/host/gpu_flags.h"
#include "client/choice.h"

namespace gfxdepot::cli {

// Which machine a decision is for, and where the offer comes from.
struct OrderFlags {
  explicit OrderFlags(Flags& flags);

  // "the channel stable holds rocblas".
  std::string Holds(const std::set<std::string>& names) const;

  // Gives the order its profile and its notes.
  absl::Status Complete(const client::VettedOffer& offer,
                        client::Order& order) const;

  agent::MachineQuery machine;
  GpuFlags gpu;
  DepotFlags depot;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_ORDER_FLAGS_H_
