#include "agent/round/proof.h"

#include <algorithm>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "agent/host/platform.h"
#include "agent/host/validate.h"
#include "agent/program/proof.h"
#include "agent/root/environment.h"
#include "agent/root/state.h"
#include "base/message.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

// Of artifacts that are not on offer, but may be given to --from again.
constexpr int kMostOldFailures = 32;

constexpr char kLostBoots[] =
    "the machine went down twice while it was validated";

void CopyProof(const v1::Install& from, v1::Install& to) {
  to.set_validated_host(from.validated_host());
  *to.mutable_results() = from.results();
}

bool SameSubject(const v1::ValidationResult& a, const v1::ValidationResult& b) {
  return a.artifact_id() == b.artifact_id() && a.library() == b.library() &&
         a.processor() == b.processor();
}

void BlameForLostBoots(const RootSite& site, v1::Install& install) {
  install.set_validated_host(site.fingerprint);
  for (const v1::Device& device : site.host.usable_devices) {
    if (!Covers(install, device.processor())) continue;
    v1::ValidationResult& result = *install.add_results();
    result.set_outcome(v1::OUTCOME_CRASH);
    result.set_proof_version(kProofVersion);
    result.set_processor(device.processor());
    result.set_pci_address(device.pci_address());
    result.set_artifact_id(install.artifact().id());
    result.set_library(install.choice().name());
    result.set_version(install.artifact().version());
    result.set_evidence(kLostBoots);
    result.set_next_step("Look in `journalctl -k -b -1` for a GPU fault.");
    *result.mutable_create_time() = ToTimestamp(absl::Now());
  }
}

void Remember(const v1::ValidationResult& result, bool in_service,
              v1::AgentState& state) {
  if (result.outcome() == v1::OUTCOME_PASSED) return;
  const bool judges = JudgesArtifact(result.outcome());
  if (!judges && in_service) return;
  auto& known = judges ? *state.mutable_failures() : *state.mutable_unjudged();
  if (absl::c_none_of(known, [&](const v1::ValidationResult& other) {
        return SameSubject(result, other);
      })) {
    *known.Add() = result;
  }
}

}  // namespace

void ForgetStaleVerdicts(const RootSite& site, const SyncOptions& options,
                         v1::AgentState& state) {
  state.clear_unjudged();
  // Older checks also failed what is sound. But no build gets to take the
  // machine down again.
  auto& failures = *state.mutable_failures();
  failures.erase(std::remove_if(failures.begin(), failures.end(),
                                [](const v1::ValidationResult& failure) {
                                  return Outdated(failure) &&
                                         failure.evidence() != kLostBoots;
                                }),
                 failures.end());
  if (!options.retry && state.failures_host() == site.fingerprint) return;
  state.clear_failures();
  state.set_failures_host(site.fingerprint);
  for (v1::Slot& slot : *state.mutable_slots()) {
    if (slot.has_current() && !Proven(slot.current())) {
      slot.mutable_current()->clear_validated_host();
    }
    if (slot.has_previous() && !Proven(slot.previous())) {
      slot.mutable_previous()->clear_validated_host();
    }
  }
}

absl::Status Prover::Prove(LockedRoot& locked, v1::Install& install,
                           absl::Span<const v1::Install> all) {
  v1::AgentState& state = locked.state();
  const std::string& name = install.choice().name();
  const bool in_service = InService(state, install);
  install.set_validated_files(state.files_stamps().at(install.tree().folder()));
  if (!options_.validate && !in_service) {
    // As validation would, it makes any folder of links while there is room.
    VariablesFor(locked.root(), {install},
                 ChangedEnvironment(options_.probe.checker.environment))
        .IgnoreError();
  }
  if (Recall(SlotOf(state, name), install) || !options_.validate) {
    return absl::OkStatus();
  }
  if (!in_service) {
    for (const v1::ValidationResult& failure : state.failures()) {
      if (failure.artifact_id() == install.artifact().id() &&
          Covers(install, failure.processor())) {
        *install.add_results() = failure;
      }
    }
    if (!install.results().empty()) return absl::OkStatus();
  }
  options_.on_step(
      absl::StrCat("validating ", name, " ", install.artifact().version()));
  RETURN_IF_ERROR(Try(locked, install, all));
  tried_.push_back(install);
  for (const v1::ValidationResult& result : install.results()) {
    Remember(result, in_service, state);
  }
  if (in_service) {
    // The verdict stays with it, whether or not the round replaces it.
    v1::Install& current = *MutableSlot(state, name).mutable_current();
    current.set_validated_files(install.validated_files());
    CopyProof(install, current);
  }
  return absl::OkStatus();
}

void ForgetOldFailures(const policy::Shortlist& offered,
                       v1::AgentState& state) {
  auto& failures = *state.mutable_failures();
  int old = 0;
  for (int i = failures.size() - 1; i >= 0; --i) {
    if (!policy::FindContender(offered, failures[i].artifact_id()) &&
        ++old > kMostOldFailures) {
      failures.DeleteSubrange(i, 1);
    }
  }
}

bool Prover::Recall(const v1::Slot& slot, v1::Install& install) const {
  const auto adopt = [&](const v1::Install& known) {
    if (!SameSetting(known, install) ||
        known.validated_files() != install.validated_files()) {
      return false;
    }
    CopyProof(known, install);
    return true;
  };
  const auto adopt_if_it_holds = [&](const v1::Install& known) {
    return known.validated_host() == site_.fingerprint &&
           absl::c_none_of(known.results(), Outdated) && adopt(known);
  };
  return absl::c_any_of(tried_, adopt) || adopt_if_it_holds(slot.current()) ||
         adopt_if_it_holds(slot.previous());
}

// Bad code can hang a whole machine, and an agent that starts with it would do
// so for ever. Once may be a power cut.
absl::Status Prover::Try(LockedRoot& locked, v1::Install& install,
                         absl::Span<const v1::Install> all) const {
  v1::AgentState& state = locked.state();
  const std::string boot_id = BootId();
  v1::Trial& trial = *state.mutable_trial();
  if (trial.artifact_id() != install.artifact().id()) {
    trial.set_artifact_id(install.artifact().id());
    trial.clear_lost_boots();
  } else if (trial.boot_id() != boot_id) {
    trial.set_lost_boots(trial.lost_boots() + 1);
  }
  trial.set_boot_id(boot_id);
  if (trial.lost_boots() >= 2) {
    state.clear_trial();
    BlameForLostBoots(site_, install);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(locked.Save());
  absl::Status validated = Validate(locked.root(), install, all);
  state.clear_trial();
  if (!validated.ok()) RETURN_IF_ERROR(locked.Save());
  return validated;
}

absl::Status Prover::Validate(const Root& root, v1::Install& install,
                              absl::Span<const v1::Install> all) const {
  // Its own files come first, in case another name holds the same library.
  std::vector<v1::Install> in_order = {install};
  absl::c_copy(all, std::back_inserter(in_order));
  CheckerOptions checker = options_.probe.checker;
  if (root.program_folder()) {
    checker.needed_paths.push_back(*root.program_folder());
    checker.adds_hip_folder = false;
  }
  const Variables inherited = ChangedEnvironment(checker.environment);
  ASSIGN_OR_RETURN(const Variables ours,
                   VariablesFor(root, in_order, inherited));
  StagedTree tree = {root.TreeFolder(install.tree()), install.artifact(),
                     install.choice(), ChangesFor(ours, inherited)};
  if (site_.program) SetInProgram(site_.program->main(), inherited, tree);
  ASSIGN_OR_RETURN(const auto results,
                   ValidateTree(site_.host.usable_devices, tree, checker));
  *install.mutable_results() = {results.begin(), results.end()};
  if (std::ranges::all_of(results, JudgesArtifact,
                          &v1::ValidationResult::outcome)) {
    install.set_validated_host(site_.fingerprint);
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::agent
