// Bringing what programs see into line with a root's state. The state changes
// first, in one step, so whoever comes after a crash can finish the rest.

#ifndef GFXDEPOT_AGENT_ROUND_PUBLISH_H_
#define GFXDEPOT_AGENT_ROUND_PUBLISH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/root/root.h"

namespace gfxdepot::agent {

// Saves the state, then flips each NAME/current or swaps the libraries of the
// program's folder.
absl::Status Publish(LockedRoot& locked);

// Finishes what an earlier run left undone. Returns notes for the user.
absl::StatusOr<std::vector<std::string>> Recover(LockedRoot& locked);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_PUBLISH_H_
