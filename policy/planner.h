// What a root should hold next. A host decides with this pure function, and the
// server foresees that decision with it (fleet.h).

#ifndef GFXDEPOT_POLICY_PLANNER_H_
#define GFXDEPOT_POLICY_PLANNER_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/tables.h"
#include "policy/shortlist.h"

namespace gfxdepot::policy {

// What is in service under one name.
struct InUse {
  // With only the code that its tree holds, so keeping it needs no download.
  std::shared_ptr<const v1::ArtifactSummary> artifact;
  // The true processors of the devices that it serves.
  std::set<std::string> processors = {};
  // Overrides and visible devices, if they are known.
  std::optional<std::map<std::string, std::string>> environment = {};
};

struct RootFacts {
  v1::Profile profile = {};
  // Empty means all on offer. The root's other names keep their artifacts, but
  // take part, since they share the environment.
  std::set<std::string> names = {};
  std::map<std::string, InUse> installed = {};
  // Names that a rollback holds as they are, even against a block.
  std::set<std::string> held = {};
  // Names that must make do with the tree that they have, or with none.
  std::set<std::string> frozen = {};
  // By artifact id, the processors on which it has failed validation.
  std::multimap<std::string, std::string> failures = {};
  // Failures keep nothing out. And except in a program's folder, a name with no
  // build for the host's glibc or HIP gets one for its GPUs, as a container
  // that brings its own would need.
  bool skips_validation = false;
  bool in_program = false;
};

struct RootPlan {
  // What should be current. An installed name that has no artifact here and is
  // not retired stays as it is.
  v1::Resolution resolution;
  // Names that are blocked, or that cannot work under the new environment.
  std::set<std::string> retired;
  // Wanted names for which the offer has nothing; see WhyNothing.
  std::map<std::string, v1::Choice> unserved;
  // Those of them that were free to change, and fall back on what they have.
  std::set<std::string> fallen_back;
};

// What is installed stays unless the offer has something that fits. A new name
// is left out if its environment would put an installed one out of work.
absl::StatusOr<RootPlan> PlanRoot(const RootFacts& root,
                                  const Shortlist& offered,
                                  const gpu::Tables& tables);

// At least one reason, for a choice that has no artifact.
std::vector<std::string> WhyNothing(const v1::Choice& choice);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_PLANNER_H_
