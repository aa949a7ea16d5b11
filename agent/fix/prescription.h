// What variables can do for a program. Pure functions.

#ifndef GFXDEPOT_AGENT_FIX_PRESCRIPTION_H_
#define GFXDEPOT_AGENT_FIX_PRESCRIPTION_H_

#include <optional>
#include <string>
#include <vector>

#include "agent/fix/patient.h"
#include "proto/probe.pb.h"

namespace gfxdepot::agent {

// The cards in sight for which it lacks code.
int CountLackingCards(const Patient& program, const HostFacts& host);

// An integrated GPU is no stand-in for a card.
bool VariablesSuffice(const Patient& program, const HostFacts& host);

// In the form of agent/root/environment.h, with the `given` ones that its
// libraries need. None if they would change nothing, unless it `has_any` now.
Variables NeededVariables(const Patient& program, const HostFacts& host,
                          Variables given, const Variables& inherited,
                          bool has_any);

// Why those would not reach it: its own script or command line sets another.
std::optional<v1::Finding> OverruledBy(const Patient& program,
                                       const Variables& needed,
                                       const Variables& inherited);

// Sentences on the substitutions that might serve it, with the user's consent.
std::vector<std::string> OptInsFor(const Patient& program);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_PRESCRIPTION_H_
