// What a root should hold next. A host decides with this pure function, and the
// server foresees that decision with it (forecast.h).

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
#include "proto/validation.pb.h"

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
  // Adds a remembered failure. Set `skips_validation` first.
  void NoteFailure(const std::string& artifact_id, const std::string& processor,
                   v1::Subject subject);

  v1::Profile profile = {};
  // Empty means all on offer. The root's other names keep their artifacts, but
  // take part, since they share the environment.
  std::set<std::string> names = {};
  std::map<std::string, InUse> installed = {};
  // Names that a rollback holds as they are, until a block ends that.
  std::set<std::string> held = {};
  // Names that must make do with the tree that they have, or with none.
  std::set<std::string> frozen = {};
  // By artifact id, the processors on which it has failed validation.
  std::multimap<std::string, std::string> failures = {};
  // The processors on which gfxdepot's own kernels fail. They get nothing new.
  std::set<std::string> faulty = {};
  // Only the site's own test keeps a build out. And except in a program's
  // folder, a name with no build for the host's glibc or HIP gets one for its
  // GPUs, as a container that brings its own would need.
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
  // Names whose hold a block has ended.
  std::set<std::string> released;
};

// What is installed stays unless the offer has something that fits. A new name
// is left out if its environment would put an installed one out of work.
absl::StatusOr<RootPlan> PlanRoot(RootFacts root, const Shortlist& offered,
                                  const gpu::Tables& tables);

// Makes any glibc, C++ library and HIP suit the profile.
void AllowAnyRuntime(v1::Profile& profile);

// At least one reason, for a choice that has no artifact.
std::vector<std::string> WhyNothing(const v1::Choice& choice);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_PLANNER_H_
