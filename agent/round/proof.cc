#include "agent/round/proof.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "agent/host/advice.h"
#include "agent/host/platform.h"
#include "agent/host/validate.h"
#include "agent/program/proof.h"
#include "agent/root/environment.h"
#include "agent/root/state.h"
#include "base/message.h"
#include "base/status.h"
#include "policy/condition.h"
#include "policy/passage.h"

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
         a.processor() == b.processor() && a.subject() == b.subject();
}

v1::ValidationResult LostBoots() {
  v1::ValidationResult result;
  result.set_outcome(v1::OUTCOME_CRASH);
  result.set_proof_version(kProofVersion);
  result.set_evidence(kLostBoots);
  result.set_next_step(
      absl::StrCat("Look ", kAdvice.earlier_log, " for a GPU fault."));
  *result.mutable_create_time() = ToTimestamp(absl::Now());
  return result;
}

// A result about all of the install, once for each processor that it serves.
std::vector<v1::ValidationResult> ForEachProcessor(v1::ValidationResult result,
                                                   const v1::Install& install) {
  result.set_artifact_id(install.artifact().id());
  result.set_library(install.choice().name());
  result.set_version(install.artifact().version());
  std::vector<v1::ValidationResult> results;
  for (const std::string& processor : policy::ServedBy(install.choice())) {
    results.emplace_back(result).set_processor(processor);
  }
  return results;
}

template <typename Results, typename Predicate>
void EraseResults(Results& results, Predicate is_void) {
  results.erase(std::remove_if(results.begin(), results.end(), is_void),
                results.end());
}

// The next round validates them again.
void DropFailedVerdicts(v1::AgentState& state) {
  for (v1::Slot& slot : *state.mutable_slots()) {
    if (slot.has_current() && !Proven(slot.current())) {
      slot.mutable_current()->clear_validated_host();
    }
    if (slot.has_previous() && !Proven(slot.previous())) {
      slot.mutable_previous()->clear_validated_host();
    }
  }
}

// The installs that are new to service. One that only gets another cut or
// environment counts if there is no other.
std::vector<v1::Install*> Arrivals(const v1::AgentState& state,
                                   std::vector<v1::Install>& all) {
  std::vector<v1::Install*> builds;
  std::vector<v1::Install*> settings;
  for (v1::Install& install : all) {
    if (InService(state, install)) continue;
    const v1::Install& current =
        SlotOf(state, install.choice().name()).current();
    (current.artifact().id() == install.artifact().id() ? settings : builds)
        .push_back(&install);
  }
  return builds.empty() ? settings : builds;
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

StagedTree StagedTreeOf(const Root& root, const v1::Install& install,
                        EnvironmentChanges environment) {
  const auto& essential = install.contents().essential_files();
  const auto& optional = install.contents().optional_files();
  return {.folder = root.TreeFolder(install.tree()),
          .artifact = install.artifact(),
          .choice = install.choice(),
          .environment = std::move(environment),
          .essential_files = {essential.begin(), essential.end()},
          .optional_files = {optional.begin(), optional.end()}};
}

bool Stands(const v1::ValidationResult& failure, const v1::AgentState& state,
            const SyncOptions& options) {
  // Older checks also failed what is sound. But no build gets to take the
  // machine down again.
  return !options.retry &&
         (!Outdated(failure) || failure.evidence() == kLostBoots) &&
         (failure.subject() != v1::SUBJECT_CHECK_COMMAND ||
          state.failures_check_command() == options.check_command.line);
}

void ForgetStaleVerdicts(const RootSite& site, const SyncOptions& options,
                         v1::AgentState& state) {
  state.clear_unjudged();
  EraseResults(*state.mutable_failures(), [&](const auto& failure) {
    return !Stands(failure, state, options);
  });
  state.set_failures_check_command(options.check_command.line);
  if (!options.retry && state.failures_host() == site.fingerprint) return;
  state.clear_failures();
  state.set_failures_host(site.fingerprint);
  DropFailedVerdicts(state);
}

absl::Status Prover::ReviewGpus(v1::AgentState& state) const {
  const auto is_gpus = [](const v1::ValidationResult& failure) {
    return failure.subject() == v1::SUBJECT_OWN_KERNELS;
  };
  if (!options_.validate || absl::c_none_of(state.failures(), is_gpus)) {
    return absl::OkStatus();
  }
  options_.on_step("validating the GPUs");
  ASSIGN_OR_RETURN(const auto results,
                   ValidateDevices(site_.host.usable_devices,
                                   WithoutSteering(options_.probe.checker)));
  const int known = state.failures_size();
  EraseResults(*state.mutable_failures(), [&](const auto& failure) {
    return is_gpus(failure) &&
           absl::c_none_of(results, [&](const v1::ValidationResult& result) {
             return result.processor() == failure.processor() &&
                    (policy::IsFailure(result.outcome()) ||
                     result.outcome() == v1::OUTCOME_BUSY);
           });
  });
  if (state.failures_size() < known) DropFailedVerdicts(state);
  return absl::OkStatus();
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
  ASSIGN_OR_RETURN(const bool ran, Try(locked, install.artifact().id(), [&] {
                     return Validate(locked.root(), install, all);
                   }));
  if (!ran) {
    const auto results = ForEachProcessor(LostBoots(), install);
    install.mutable_results()->Assign(results.begin(), results.end());
    install.set_validated_host(site_.proof_mark());
  }
  tried_.push_back(install);
  for (const v1::ValidationResult& result : install.results()) {
    results_.push_back(result);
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
    return known.validated_host() == site_.proof_mark() &&
           absl::c_none_of(known.results(), Outdated) && adopt(known);
  };
  return absl::c_any_of(tried_, adopt) || adopt_if_it_holds(slot.current()) ||
         adopt_if_it_holds(slot.previous());
}

absl::StatusOr<std::vector<v1::Install>> Prover::Test(
    LockedRoot& locked, std::vector<v1::Install>& all) {
  std::vector<v1::Install*> suspects = Arrivals(locked.state(), all);
  std::vector<v1::Install> refused;
  if (options_.check_command.line.empty() || suspects.empty()) return refused;
  options_.on_step("running the check command");
  v1::ValidationResult result = LostBoots();
  result.set_subject(v1::SUBJECT_CHECK_COMMAND);
  const auto trial = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(result, RunCommand(locked.root(), all));
    if (!policy::IsFailure(result.outcome())) return absl::OkStatus();
    ASSIGN_OR_RETURN(suspects, Culprits(locked, all, suspects));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Try(locked, suspects[0]->artifact().id(), trial).status());
  const bool passed = result.outcome() == v1::OUTCOME_PASSED;
  for (v1::Install* install : suspects) {
    EraseResults(*install->mutable_results(), [](const auto& earlier) {
      return earlier.subject() == v1::SUBJECT_CHECK_COMMAND;
    });
    for (const auto& own : ForEachProcessor(result, *install)) {
      results_.push_back(own);
      Remember(own, /*in_service=*/false, locked.state());
      // By itself it proves nothing.
      if (!passed || Proven(*install)) *install->add_results() = own;
    }
    if (!passed) refused.push_back(*install);
  }
  return refused;
}

// Bad code can hang a whole machine, and an agent that starts with it would do
// so for ever. Once may be a power cut. Returns whether the trial ran.
absl::StatusOr<bool> Prover::Try(LockedRoot& locked,
                                 const std::string& artifact_id,
                                 absl::FunctionRef<absl::Status()> trial) {
  v1::AgentState& state = locked.state();
  const std::string boot_id = BootId();
  if (!interrupted_) {
    interrupted_ = state.trial();
    if (interrupted_->boot_id() != boot_id) {
      interrupted_->set_lost_boots(interrupted_->lost_boots() + 1);
    }
  }
  const uint32_t lost_boots = interrupted_->artifact_id() == artifact_id
                                  ? interrupted_->lost_boots()
                                  : 0;
  state.clear_trial();
  if (lost_boots >= 2) return false;
  v1::Trial& begun = *state.mutable_trial();
  begun.set_artifact_id(artifact_id);
  begun.set_boot_id(boot_id);
  begun.set_lost_boots(lost_boots);
  RETURN_IF_ERROR(locked.Save());
  absl::Status ended = trial();
  state.clear_trial();
  if (ended.ok()) return true;
  RETURN_IF_ERROR(locked.Save());
  return ended;
}

absl::StatusOr<v1::ValidationResult> Prover::RunCommand(
    const Root& root, absl::Span<const v1::Install> all) const {
  CheckerOptions checker = WithoutSteering(options_.probe.checker);
  const Variables inherited = ChangedEnvironment(checker.environment);
  ASSIGN_OR_RETURN(const Variables ours, VariablesFor(root, all, inherited));
  for (const auto& [name, value] : ChangesFor(ours, inherited)) {
    checker.environment[name] = value;
  }
  for (const v1::Install& install : all) {
    checker.needed_paths.push_back(root.TreeFolder(install.tree()));
  }
  return RunCheckCommand(options_.check_command, checker);
}

// Of several builds that have failed together, the one without which the
// command passes. All of them if there is no such one.
absl::StatusOr<std::vector<v1::Install*>> Prover::Culprits(
    LockedRoot& locked, absl::Span<const v1::Install> all,
    std::vector<v1::Install*> suspects) const {
  if (suspects.size() == 1) return suspects;
  for (v1::Install* suspect : suspects) {
    const v1::Slot& slot = SlotOf(locked.state(), suspect->choice().name());
    std::vector<v1::Install> without;
    for (const v1::Install& install : all) {
      if (&install != suspect) without.push_back(install);
    }
    if (slot.has_current()) {
      if (EnvironmentOf(slot.current()) != EnvironmentOf(*suspect)) continue;
      without.push_back(slot.current());
    }
    ASSIGN_OR_RETURN(const auto result, RunCommand(locked.root(), without));
    if (result.outcome() == v1::OUTCOME_PASSED) return std::vector{suspect};
  }
  return suspects;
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
  StagedTree tree = StagedTreeOf(root, install, ChangesFor(ours, inherited));
  if (site_.program) SetInProgram(site_.program->main(), inherited, tree);
  ASSIGN_OR_RETURN(const auto results,
                   ValidateTree(site_.host.usable_devices, tree, checker));
  *install.mutable_results() = {results.begin(), results.end()};
  if (std::ranges::all_of(results, JudgesArtifact,
                          &v1::ValidationResult::outcome)) {
    install.set_validated_host(site_.proof_mark());
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::agent
