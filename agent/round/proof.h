// Validating installs, and not doing it twice: a verdict holds until the GPUs,
// the driver, the runtime, the environment or the files change.

#ifndef GFXDEPOT_AGENT_ROUND_PROOF_H_
#define GFXDEPOT_AGENT_ROUND_PROOF_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "agent/root/root.h"
#include "agent/round/options.h"
#include "agent/round/site.h"

namespace gfxdepot::agent {

// Lasts for one round.
class Prover {
 public:
  // Drops the failures in the state that no longer hold. The arguments must
  // outlive it.
  Prover(LockedRoot& locked, const Site& site, const SyncOptions& options);

  // Gives a staged `install` the results that hold for it, validating it under
  // the variables of `all` if there are none and the options allow. Failures go
  // into the state.
  absl::Status Prove(v1::Install& install, absl::Span<const v1::Install> all);

  // What has run so far.
  std::vector<v1::ValidationResult> Results() const;

  // Bounds the state's failures. Those of artifacts on offer all stay.
  void ForgetOldFailures(const v1::Offer& offer);

 private:
  bool Recall(v1::Install& install) const;
  absl::Status Try(v1::Install& install, absl::Span<const v1::Install> all);
  absl::Status Validate(v1::Install& install,
                        absl::Span<const v1::Install> all) const;
  void Remember(const v1::ValidationResult& result, bool in_service);

  LockedRoot& locked_;
  const Root& root_;
  v1::AgentState& state_;
  const Site& site_;
  const SyncOptions& options_;
  std::vector<v1::Install> tried_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_PROOF_H_
