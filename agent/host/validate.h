// Runs kernels on this host's GPUs, in child processes, and says what happened.
//
// Whatever goes wrong in a child is a result, with evidence and a next step.
// The calls themselves fail only with kCancelled, or with kInvalidArgument for
// a check user who cannot be used.

#ifndef GFXDEPOT_AGENT_HOST_VALIDATE_H_
#define GFXDEPOT_AGENT_HOST_VALIDATE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/host/checker.h"
#include "os/file.h"
#include "os/process.h"
#include "proto/device.pb.h"
#include "proto/resolution.pb.h"
#include "proto/summary.pb.h"
#include "proto/validation.pb.h"

namespace gfxdepot::agent {

// Of this release's results; see ValidationResult.proof_version.
inline constexpr uint32_t kProofVersion = 1;

// gfxdepot's own kernels, under the caller's environment. One result for each
// device, usable or not.
absl::StatusOr<std::vector<v1::ValidationResult>> ValidateDevices(
    absl::Span<const v1::Device> devices, const CheckerOptions& options);

struct StagedTree {
  // Holds the artifact's cut. If the check user cannot read it, that judges the
  // host.
  Path folder;
  v1::ArtifactSummary artifact;
  v1::Choice choice;
  // All that applications will get: library path, Tensile paths, overrides and
  // visible devices. An override or a list of visible devices that is not here
  // is not inherited from the caller either.
  EnvironmentChanges environment;
  // Of the program that is to load it, if there is one: its HIP, and by name
  // the libraries that would read kernels alone.
  Path hip = {};
  std::map<std::string, Path> host_libraries = {};
  // See CheckedLibrary.
  std::optional<std::vector<Path>> archives = {};
  // Its other shared libraries: those that must load, and those that need not.
  std::vector<std::string> essential_files = {};
  std::vector<std::string> optional_files = {};
};

// gfxdepot's own kernels, then the library's. `devices` are the usable ones, in
// the order of `tree.choice.devices`. One result for each library on each
// device that it covers, so the tree is proven if all of them passed. Where the
// GPU itself fails, the results have SUBJECT_OWN_KERNELS. A library without
// GPU code has results only if it must load, and does not.
absl::StatusOr<std::vector<v1::ValidationResult>> ValidateTree(
    absl::Span<const v1::Device> devices, const StagedTree& tree,
    const CheckerOptions& options);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_VALIDATE_H_
