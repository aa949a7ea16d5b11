// Swapping libraries into a program's own folder, and out again.

#ifndef GFXDEPOT_AGENT_PROGRAM_SWAP_H_
#define GFXDEPOT_AGENT_PROGRAM_SWAP_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/root/root.h"

namespace gfxdepot::agent {

// Finishes an interrupted swap, then looks at what others have done to the
// swapped libraries. One that the program's update or removal has overtaken is
// no longer current; a damaged one is marked for SwapLibraries. Both get notes.
// Files whose size and time are as they were are read only if `rehash`.
absl::Status ReviewSwaps(LockedRoot& locked, bool rehash = false);

// The swapped libraries whose files have been touched since. Changes nothing.
std::vector<std::string> TouchedSwaps(const Root& root,
                                      const v1::AgentState& state);

// Makes the folder hold the current installs, and its own files otherwise. A
// library from one of the `blocked` trees leaves even if its successor cannot
// come.
absl::Status SwapLibraries(LockedRoot& locked,
                           const std::set<std::string>& blocked);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_SWAP_H_
