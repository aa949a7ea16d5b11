// A change of state that is small enough for a file's name, which a full disk
// can still take. It can only do less with what the state has: choose among a
// name's two installs or none, hold, and take a library out of a program's
// folder. Pure functions.

#ifndef GFXDEPOT_AGENT_ROOT_AMENDMENT_H_
#define GFXDEPOT_AGENT_ROOT_AMENDMENT_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

// The text that makes programs get from `saved` what they get from `wanted`.
// It is empty if they do so already. Nothing if there is no such text.
std::optional<std::string> AmendmentFor(const v1::AgentState& saved,
                                        const v1::AgentState& wanted);

// Passes over what it cannot read.
v1::AgentState Amended(const v1::AgentState& saved, absl::string_view text);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_AMENDMENT_H_
