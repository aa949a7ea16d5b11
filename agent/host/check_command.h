// The site's own test of a staged build.

#ifndef GFXDEPOT_AGENT_HOST_CHECK_COMMAND_H_
#define GFXDEPOT_AGENT_HOST_CHECK_COMMAND_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/host/checker.h"
#include "proto/validation.pb.h"

namespace gfxdepot::agent {

struct CheckCommand {
  // For the system's shell. Empty for none.
  std::string line = {};
  absl::Duration timeout = absl::Minutes(10);
};

// Runs it under the options' environment, as the check user. Exit code 0 passes
// and 75 postpones; any other end fails the build, with the command's last
// lines as the evidence. The result names no artifact and no device. It fails
// as RunChecker does.
absl::StatusOr<v1::ValidationResult> RunCheckCommand(
    const CheckCommand& command, CheckerOptions options);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_CHECK_COMMAND_H_
