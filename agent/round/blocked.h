// Blocks in terms of a root's state. The planner keeps a blocked build out, but
// a plan can fail; these have the last word. Pure functions.

#ifndef GFXDEPOT_AGENT_ROUND_BLOCKED_H_
#define GFXDEPOT_AGENT_ROUND_BLOCKED_H_

#include <map>
#include <set>
#include <string>

#include "policy/blocks.h"
#include "policy/shortlist.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

// Brings the state's blocks up to date with a server's offer. Another catalog's
// are dropped, and all of them for a server of release 0.1.0.
void RememberBlocks(const v1::Offer& offer, const v1::Profile& profile,
                    v1::AgentState& state);

struct Withdrawal {
  // Why, for each name that was taken out of service.
  std::map<std::string, std::string> reasons;
  // The folders of the blocked trees that are not in service.
  std::set<std::string> folders;
};

// Retires each install that serves a processor on which it is blocked, and ends
// any hold on it.
Withdrawal WithdrawBlocked(const policy::Shortlist& offered,
                           const policy::KeptBlocks& kept,
                           v1::AgentState& state);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_BLOCKED_H_
