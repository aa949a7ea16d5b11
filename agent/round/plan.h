// The planner's decision (policy/planner.h) in terms of a root's state. Pure
// functions.

#ifndef GFXDEPOT_AGENT_ROUND_PLAN_H_
#define GFXDEPOT_AGENT_ROUND_PLAN_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/program/graft.h"
#include "policy/planner.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

struct Plan : policy::RootPlan {
  // One for each choice that has an artifact, without any proof.
  std::vector<v1::Install> installs;
};

// Its artifact, with only the code that its tree holds.
std::shared_ptr<const v1::ArtifactSummary> SummaryOfCut(
    const v1::Install& install);

// `state` says what is installed, what is held and what has failed, and `root`
// the rest. For a program, `graft` has narrowed the offer.
absl::StatusOr<Plan> PlanRound(const v1::AgentState& state,
                               policy::RootFacts root,
                               const policy::Shortlist& offered,
                               const v1::GpuRules& rules,
                               const Graft* graft = nullptr);

// The same for a program, as far as it is then none the worse. It narrows the
// offer itself.
absl::StatusOr<Plan> PlanForProgram(const v1::AgentState& state,
                                    const policy::RootFacts& root,
                                    policy::Shortlist offered,
                                    const v1::GpuRules& rules, Graft& graft);

// Whether its name has another tree now.
bool ChangesFiles(const v1::AgentState& state, const v1::Install& install);

// An install that stays for want of a better must not bring the variables that
// were chosen for other GPUs. With none in sight, nothing is known.
void DropStaleVariables(const v1::Profile& profile, v1::AgentState& state);

// Makes the plan's installs current, all at once.
void Switch(const Plan& plan, v1::AgentState& state);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_PLAN_H_
