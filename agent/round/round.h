// One round over a root: plan, fetch, validate, switch, clean up.

#ifndef GFXDEPOT_AGENT_ROUND_ROUND_H_
#define GFXDEPOT_AGENT_ROUND_ROUND_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/host/check_command.h"
#include "agent/host/probe.h"
#include "agent/program/program_folder.h"
#include "agent/root/old_trees.h"
#include "agent/root/root.h"
#include "agent/root/trees.h"
#include "client/depot.h"
#include "proto/host_report.pb.h"
#include "proto/sync.pb.h"

namespace gfxdepot::agent {

// What the user asks of `sync` and `agent`.
struct SyncOptions {
  // Empty means all on offer.
  std::set<std::string> names = {};
  std::string channel = {};
  std::map<std::string, std::string> labels = {};
  ProbeOptions probe = {};
  v1::Trust trust = {};
  // The depot is a local archive.
  bool from_archive = false;
  // The program whose folder the root is in, if more of it is known than that
  // folder; or one that a root elsewhere is for. It starts with `variables`, or
  // else with this process's.
  std::optional<ProgramPlace> program = {};
  std::optional<Variables> variables = {};
  // Libraries that the user has named, and that the program gets if it lacks
  // them. So do those that have the name of a build in `names`.
  std::set<std::string> named_libraries = {};
  bool validate = true;
  // It gates each switch, also without `validate`.
  CheckCommand check_command = {};
  // Forget which builds have failed here.
  bool retry = false;
  StageOptions stage = {};
  absl::Duration keep_old = kKeepOld;
  // Told of each step that may take long: "validating rocblas 6.4.4".
  std::function<void(absl::string_view)> on_step = [](absl::string_view) {};
};

// The host as one root sees it. A program's folder has an OS and a ROCm of its
// own, and only the GPUs are the host's.
struct RootSite {
  // Unlike a failure, a proof also ends when HIP loses the driver.
  std::string proof_mark() const { return fingerprint + host.cut_off; }

  HostFacts host;
  std::optional<ProgramFolder> program;
  // What decisions about the root go by.
  v1::Profile profile;
  // Proofs and failures hold for as long as this stays the same.
  std::string fingerprint;
};

struct RoundResult {
  v1::SyncReport report;
  // What stopped the first name that has ACTION_FAILED.
  absl::Status failure;
  // Something stood in the way that may pass, such as a busy GPU.
  bool worth_retrying = false;
  // What a full disk kept from happening. The state may have no room for these.
  std::vector<v1::ValidationResult> obstacles = {};
};

// The root must have been recovered (upkeep.h). Without an offer, what is
// installed is still repaired and validated as needed. One name's trouble is
// part of the result, and so is a full disk; the call fails if the root cannot
// be changed for another reason.
absl::StatusOr<RoundResult> RunRound(LockedRoot& locked, const RootSite& site,
                                     const std::optional<v1::Offer>& offer,
                                     client::Depot& depot,
                                     const SyncOptions& options);

// What RunRound would do if every validation passed. It writes nothing.
absl::StatusOr<RoundResult> PreviewRound(const Root& root, const RootSite& site,
                                         const v1::Offer& offer,
                                         client::Depot& depot,
                                         const SyncOptions& options);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_ROUND_H_
