// Keeping what programs see in line with a root's state. The state changes
// first, in one step, so whoever comes after a crash can finish the rest. All
// of it works offline, and `env`, `exec`, `rollback` and `verify` use it beside
// a running agent.

#ifndef GFXDEPOT_AGENT_ROUND_UPKEEP_H_
#define GFXDEPOT_AGENT_ROUND_UPKEEP_H_

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/root/root.h"
#include "agent/root/state.h"
#include "client/depot.h"
#include "proto/sync.pb.h"

namespace gfxdepot::agent {

// Saves the state, then renews the CDI file and flips each NAME/current, or
// swaps the libraries of the program's folder. On a full disk it can still take
// an install out of service, and the trees whose folders are `blocked` leave
// even if nothing can follow.
absl::Status Publish(LockedRoot& locked,
                     const std::set<std::string>& blocked = {});

// Finishes what an earlier run left undone, as far as the disk has room.
absl::Status Recover(LockedRoot& locked);

// What programs get from the root, once any interrupted swap is finished.
absl::StatusOr<Variables> SettledVariables(const Root& root,
                                           const Variables& inherited);

enum class Retreat {
  // In a program's folder that has had only one version: to its own files.
  kToPrevious,
  kToOriginal,
  kRelease,
};

// See state.h. kDataLoss if the tree to go back to is damaged.
absl::StatusOr<v1::SyncReport> RollBack(const Root& root, Retreat retreat,
                                        absl::Span<const std::string> names);

// Called only when the root's own files cannot supply a repair.
using DepotSupplier = std::function<absl::StatusOr<client::Depot*>()>;

// Rehashes the current and previous trees, and what is swapped into a program's
// folder, and repairs them. One that stays damaged is no longer proven.
absl::StatusOr<v1::VerifyReport> Verify(const Root& root,
                                        const DepotSupplier& depot);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_UPKEEP_H_
