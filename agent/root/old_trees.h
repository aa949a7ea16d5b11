// Removing the trees that a root no longer needs. None goes that is current,
// previous, or used by a live process.

#ifndef GFXDEPOT_AGENT_ROOT_OLD_TREES_H_
#define GFXDEPOT_AGENT_ROOT_OLD_TREES_H_

#include <cstdint>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/root/root.h"

namespace gfxdepot::agent {

// A job that waits in a queue names a tree, and no process shows that.
inline constexpr absl::Duration kKeepOld = absl::Hours(7 * 24);

// Also removes the manifests that no tree needs. It spares the folders of
// `spare`, and the trees that left service within `keep_old`.
absl::Status RemoveUnusedTrees(LockedRoot& locked, std::set<std::string> spare,
                               absl::Duration keep_old);

// For a disk that is short of space: removes the tree that left service first,
// with a note. False if there is none, or if `needed_bytes` would not be free
// even without all of them.
absl::StatusOr<bool> GiveUpOldTree(LockedRoot& locked,
                                   const std::set<std::string>& spare,
                                   uint64_t needed_bytes);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_OLD_TREES_H_
