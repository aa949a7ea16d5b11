// Validation as a program's own process would have it: with its HIP, its other
// libraries and its variables. The program itself is never started.

#ifndef GFXDEPOT_AGENT_PROGRAM_PROOF_H_
#define GFXDEPOT_AGENT_PROGRAM_PROOF_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/host/validate.h"
#include "agent/program/program.h"

namespace gfxdepot::agent {

// Gives the tree what it will find around it in the back end. `inherited` is
// what the tree's environment changes.
void SetInProgram(const BackEnd& back_end, const Variables& inherited,
                  StagedTree& tree);

struct ProgramProof {
  bool passed() const;

  std::vector<v1::ValidationResult> results;
  // Sentences on the files that could not be tried.
  std::vector<std::string> unchecked;
};

// Loads each of the back end's files with GPU code, and computes with those
// that the checker knows, on the GPUs that `verdict` serves. `environment` is
// as in StagedTree. Fails as ValidateTree does.
absl::StatusOr<ProgramProof> ProveProgram(absl::Span<const v1::Device> devices,
                                          const BackEnd& back_end,
                                          const policy::ProgramVerdict& verdict,
                                          const EnvironmentChanges& environment,
                                          const CheckerOptions& options);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_PROOF_H_
