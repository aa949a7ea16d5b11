// Validating installs, and not doing it twice: a verdict holds until the GPUs,
// the driver, the runtime, the environment, the files or the checks change.

#ifndef GFXDEPOT_AGENT_ROUND_PROOF_H_
#define GFXDEPOT_AGENT_ROUND_PROOF_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/host/validate.h"
#include "agent/root/root.h"
#include "agent/round/round.h"
#include "policy/shortlist.h"

namespace gfxdepot::agent {

StagedTree StagedTreeOf(const Root& root, const v1::Install& install,
                        EnvironmentChanges environment);

// Whether a remembered failure of this host still holds under those options.
bool Stands(const v1::ValidationResult& failure, const v1::AgentState& state,
            const SyncOptions& options);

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

  // Runs gfxdepot's own kernels again where they have failed, and forgets those
  // failures if the GPU has recovered.
  absl::Status ReviewGpus(v1::AgentState& state) const;

  // Gives a staged `install` the results that hold for it, validating it under
  // the variables of `all` if there are none and the options allow. Failures go
  // into the root's state.
  absl::Status Prove(LockedRoot& locked, v1::Install& install,
                     absl::Span<const v1::Install> all);

  // Runs the site's check command under the variables of `all`, if that would
  // be a switch. Returns those of them that it keeps out, with its results.
  absl::StatusOr<std::vector<v1::Install>> Test(LockedRoot& locked,
                                                std::vector<v1::Install>& all);

  // Of all that it has run so far.
  const std::vector<v1::ValidationResult>& results() const { return results_; }

 private:
  bool Recall(const v1::Slot& slot, v1::Install& install) const;
  absl::StatusOr<bool> Try(LockedRoot& locked, const std::string& artifact_id,
                           absl::FunctionRef<absl::Status()> trial);
  absl::StatusOr<v1::ValidationResult> RunCommand(
      const Root& root, absl::Span<const v1::Install> all) const;
  absl::StatusOr<std::vector<v1::Install*>> Culprits(
      LockedRoot& locked, absl::Span<const v1::Install> all,
      std::vector<v1::Install*> suspects) const;
  absl::Status Validate(const Root& root, v1::Install& install,
                        absl::Span<const v1::Install> all) const;

  const RootSite& site_;
  const SyncOptions& options_;
  std::vector<v1::Install> tried_;
  std::vector<v1::ValidationResult> results_;
  // The trial that an earlier run left unfinished, once it has been looked for.
  std::optional<v1::Trial> interrupted_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_PROOF_H_
