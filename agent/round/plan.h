// What a root should hold, and how its state changes. Pure functions.

#ifndef GFXDEPOT_AGENT_ROUND_PLAN_H_
#define GFXDEPOT_AGENT_ROUND_PLAN_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

struct Wishes {
  // Empty means all on offer. The root's other names keep their artifacts, but
  // take part, since they share the environment.
  std::vector<std::string> names = {};
  // Names that must make do with the tree that they have, or with none.
  std::set<std::string> frozen = {};
  // Nothing will be validated. So remembered failures keep nothing out, and a
  // name with no build for the host's glibc or HIP gets one for its GPUs, as a
  // container that brings its own would need.
  bool unproven = false;
  // Trees hold only their libraries, laid out as in a program's folder.
  bool for_program = false;
};

struct Plan {
  // What should be current, by name, without any proof. An installed name that
  // is neither here nor retired stays as it is.
  std::vector<v1::Install> installs;
  // Names that are blocked, or that cannot work under the new environment.
  std::set<std::string> retired;
  // Wanted names for which the offer has nothing, with the reasons.
  std::map<std::string, std::vector<std::string>> unserved;
  std::vector<std::string> notes;
};

// What is installed stays unless the offer has something that fits. A new name
// is left out if its environment would put an installed one out of work.
absl::StatusOr<Plan> PlanRound(const v1::AgentState& state,
                               const v1::Profile& profile,
                               const v1::Offer& offer, const Wishes& wishes);

// Makes the plan's installs current, all at once.
void Switch(const Plan& plan, v1::AgentState& state);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_PLAN_H_
