// What a root or a prefix gives the GPUs in sight, which may be other than
// those that it was made for: on another node, in a job, or in a container.

#ifndef GFXDEPOT_AGENT_ROUND_REFIT_H_
#define GFXDEPOT_AGENT_ROUND_REFIT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/host/probe.h"
#include "agent/root/prefix.h"
#include "policy/shortlist.h"

namespace gfxdepot::agent {

struct Trees {
  Root root;
  // Each with the environment that it was last given.
  std::vector<v1::Install> installs;
  v1::GpuRules rules;
  // For each install, the processors that it is blocked or has failed on.
  std::vector<std::vector<policy::Exclusion>> exclusions;
  bool is_prefix = false;
};

Trees TreesOf(const Prefix& prefix);
// Of a prefix, or what is current in a root. kFailedPrecondition if that is
// nothing.
absl::StatusOr<Trees> TreesAt(const Path& folder);

// The installs with the choice and the environment that suit the `job`'s
// devices, which are among the profile's. Fails with the reason NOTHING_FITS if
// they serve none of those. Pure.
absl::StatusOr<std::vector<v1::Install>> Refit(
    const Trees& trees, v1::Profile profile,
    const std::vector<v1::Device>& job);

// The same for the GPUs that a process with `inherited` sees. If there are
// none, or they are those that it was made for, nothing changes.
absl::StatusOr<std::vector<v1::Install>> FitToThisHost(
    const Trees& trees, ProbeOptions probe, const Variables& inherited,
    std::vector<std::string>& notes);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_REFIT_H_
