// Puts a plan into words.

#ifndef GFXDEPOT_POLICY_EXPLAIN_H_
#define GFXDEPOT_POLICY_EXPLAIN_H_

#include <string>

#include "policy/assignment.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::policy {

// What each device gets of one name, and why each other build was refused.
// `chosen` points into `builds`, or is null.
v1::Choice ExplainChoice(const std::string& name, const Builds& builds,
                         const Build* chosen, const HostGpus& host,
                         const Assignment& plan, const gpu::Tables& tables);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_EXPLAIN_H_
