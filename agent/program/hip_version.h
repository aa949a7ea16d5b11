#ifndef GFXDEPOT_AGENT_PROGRAM_HIP_VERSION_H_
#define GFXDEPOT_AGENT_PROGRAM_HIP_VERSION_H_

#include <string>

#include "agent/program/program.h"

namespace gfxdepot::agent {

// See BackEnd::hip_version. It goes by the back end's folders, `hip` and
// `hip_major`, and loads nothing.
std::string HipVersionOf(const BackEnd& back_end);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_HIP_VERSION_H_
