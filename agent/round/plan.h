// The planner's decision (policy/planner.h) in terms of a root's state. Pure
// functions.

#ifndef GFXDEPOT_AGENT_ROUND_PLAN_H_
#define GFXDEPOT_AGENT_ROUND_PLAN_H_

#include <vector>

#include "absl/status/statusor.h"
#include "policy/planner.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

struct Plan : policy::RootPlan {
  // One for each choice that has an artifact, without any proof.
  std::vector<v1::Install> installs;
};

// `state` says what is installed, what is held and what has failed, and `root`
// the rest.
absl::StatusOr<Plan> PlanRound(const v1::AgentState& state,
                               policy::RootFacts root,
                               const policy::Shortlist& offered,
                               const v1::GpuRules& rules);

// Makes the plan's installs current, all at once.
void Switch(const Plan& plan, v1::AgentState& state);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_PLAN_H_
