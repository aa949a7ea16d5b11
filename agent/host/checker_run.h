// One run of gfxdepot-gpucheck, and what it said (kernels/protocol.h).

#ifndef GFXDEPOT_AGENT_HOST_CHECKER_RUN_H_
#define GFXDEPOT_AGENT_HOST_CHECKER_RUN_H_

#include <array>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agent/host/checker.h"
#include "os/process.h"
#include "proto/validation.pb.h"

namespace gfxdepot::agent {

// The major versions that the checker can load, newest first.
inline constexpr std::array<int, 3> kHipMajors = {7, 6, 5};

// A GPU as HIP lists it.
struct ListedGpu {
  std::string pci_address;
  std::string target;
  std::string name;
  bool integrated = false;
};

// All text but the paths in `files` is valid UTF-8.
struct CheckerRun {
  std::string runtime_version;
  std::string runtime_path;
  std::vector<ListedGpu> devices;
  // The last that began.
  std::string step;
  std::vector<v1::Check> checks;
  v1::Depth depth = v1::DEPTH_UNSPECIFIED;
  std::set<std::string> files;
  // Unspecified if the process ended before it reached one.
  v1::Outcome verdict = v1::OUTCOME_UNSPECIFIED;
  std::string evidence;
  ProcessResult process;
};

CheckerRun ParseCheckerRun(ProcessResult process);

// It uses the first HIP of `hip_locations` that is there. A checker that cannot
// be started gives a verdict that says so. Fails with kCancelled, or
// kInvalidArgument for a user who cannot be used.
absl::StatusOr<CheckerRun> RunChecker(
    const std::vector<std::string>& arguments,
    const std::vector<std::string>& hip_locations,
    const CheckerOptions& options);

// "KEY=VALUE".
std::string CheckerArgument(absl::string_view key, absl::string_view value);

// The same options, with no variable inherited that changes which GPUs HIP
// sees, or what it takes them for.
CheckerOptions WithoutSteering(CheckerOptions options);

// A PCI address without its function. The partitions of one GPU share it.
absl::string_view PciSlotOf(absl::string_view pci_address);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_CHECKER_RUN_H_
