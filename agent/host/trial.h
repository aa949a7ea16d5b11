// The runs of the checker that make up one result.

#ifndef GFXDEPOT_AGENT_HOST_TRIAL_H_
#define GFXDEPOT_AGENT_HOST_TRIAL_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/host/checker.h"
#include "agent/host/runtimes.h"
#include "proto/validation.pb.h"

namespace gfxdepot::agent {

struct TrialRequest {
  std::vector<std::string> arguments;
  Runtimes runtimes;
  CheckedLibrary subject = {};
  CheckerInput input = {};
};

// Runs the checks that gate, under the first runtime that can use the device.
// If they pass, other children compute with the library's remaining families,
// which cannot change the outcome. Fails as RunChecker does.
absl::StatusOr<v1::ValidationResult> RunTrial(const TrialRequest& request,
                                              const CheckerOptions& options);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_TRIAL_H_
