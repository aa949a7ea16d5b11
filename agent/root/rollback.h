// Going back, and holding a root there. Pure functions. Each gives kNotFound
// for a name that the root does not have.

#ifndef GFXDEPOT_AGENT_ROOT_ROLLBACK_H_
#define GFXDEPOT_AGENT_ROOT_ROLLBACK_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

// Returns `names`, or if empty those of the last switch, to their previous
// installs and holds them. Where that changes the environment, the names that
// share it go back too. A held name stays. kFailedPrecondition says why not.
absl::StatusOr<v1::AgentState> RolledBack(const v1::AgentState& state,
                                          absl::Span<const std::string> names);

// Takes `names`, or if empty all, out of service and holds them so.
absl::StatusOr<v1::AgentState> Withdrawn(const v1::AgentState& state,
                                         absl::Span<const std::string> names);

// Ends the hold on `names`, or if empty on all.
absl::StatusOr<v1::AgentState> Released(const v1::AgentState& state,
                                        absl::Span<const std::string> names);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_ROLLBACK_H_
