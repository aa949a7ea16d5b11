// Validating installs, and not doing it twice: a verdict holds until the GPUs,
// the driver, the runtime, the environment, the files or the checks change.

#ifndef GFXDEPOT_AGENT_ROUND_PROOF_H_
#define GFXDEPOT_AGENT_ROUND_PROOF_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "agent/root/root.h"
#include "agent/round/round.h"
#include "policy/shortlist.h"

namespace gfxdepot::agent {

// Drops the failures that no longer hold, as a round begins.
void ForgetStaleVerdicts(const RootSite& site, const SyncOptions& options,
                         v1::AgentState& state);

// Bounds the state's failures. Those of artifacts on offer all stay.
void ForgetOldFailures(const policy::Shortlist& offered, v1::AgentState& state);

// Lasts for one round.
class Prover {
 public:
  // The arguments must outlive it.
  Prover(const RootSite& site, const SyncOptions& options)
      : site_(site), options_(options) {}

  // Gives a staged `install` the results that hold for it, validating it under
  // the variables of `all` if there are none and the options allow. Failures go
  // into the root's state.
  absl::Status Prove(LockedRoot& locked, v1::Install& install,
                     absl::Span<const v1::Install> all);

  // What it has validated so far.
  const std::vector<v1::Install>& tried() const { return tried_; }

 private:
  bool Recall(const v1::Slot& slot, v1::Install& install) const;
  absl::Status Try(LockedRoot& locked, v1::Install& install,
                   absl::Span<const v1::Install> all) const;
  absl::Status Validate(const Root& root, v1::Install& install,
                        absl::Span<const v1::Install> all) const;

  const RootSite& site_;
  const SyncOptions& options_;
  std::vector<v1::Install> tried_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_PROOF_H_
