// A fix keeps this order, so that an undo finds all that a crash has left:
//  1. Record the root that is to get libraries, and run a round in it.
//  2. Judge the program as it is then, and prove it.
//  3. Record the variables, with the hooks that there are and are to be.
//  4. Write the hooks, and remove those that are no longer needed.

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/fix/fix.h"
#include "agent/fix/lines.h"
#include "agent/fix/own_file.h"
#include "agent/fix/prescription.h"
#include "agent/host/advice.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "agent/program/proof.h"
#include "base/status.h"
#include "base/text.h"
#include "policy/condition.h"

namespace gfxdepot::agent {
namespace {

using Fix = v1::ProgramFix;

absl::Status WithAdviceOnRights(const absl::Status& status) {
  if (!absl::IsPermissionDenied(status) ||
      absl::EndsWith(status.message(), kAdvice.on_closed_folder)) {
    return status;
  }
  return WithReason(absl::PermissionDeniedError(absl::StrCat(
                        status.message(), ". ", kAdvice.on_closed_folder)),
                    ReasonOf(status));
}

// What the judgement went by. The stamp comes once the hooks are written.
void NoteGrounds(const Patient& program, const Variables& inherited,
                 const Path& sysfs_root, v1::FixRecord& record) {
  record.set_sysfs_root(AbsoluteOrSame(sysfs_root).string());
  const std::vector<std::string> gpus = GpusAt(sysfs_root);
  record.mutable_gpus()->Assign(gpus.begin(), gpus.end());
  record.clear_inherited();
  for (const auto& [name, value] : inherited) {
    if (!BearsOnGpu(name)) continue;
    (*record.mutable_inherited())[name] = ValidUtf8(value);
  }
  record.clear_watched();
  AddLines(WatchedPaths(program.place, program.mended),
           *record.mutable_watched());
  record.clear_stamp();
}

// Sets those on record that are `wanted`, and takes the others away.
absl::Status SettleLastingVariables(const Variables& wanted,
                                    v1::FixRecord& record) {
  for (const std::string& name : OwnLastingVariables(record)) {
    if (wanted.contains(name)) continue;
    RETURN_IF_ERROR(SetLastingVariable(name, std::nullopt));
    record.mutable_lasting()->erase(name);
  }
  for (const auto& [name, value] : wanted) {
    if (LastingVariable(name)) continue;
    RETURN_IF_ERROR(SetLastingVariable(name, value));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> Fixer::Prove() {
  const Variables ours(next_.variables().begin(), next_.variables().end());
  Symptoms after = symptoms_;
  after.programs = {program_};
  after.programs[0].variables = VariablesUnder(ours, Inherited());
  for (const v1::Finding& finding : HostFindings(after)) {
    if (finding.reason() != "UNUSABLE_GPU") *report_.add_obstacles() = finding;
  }
  if (!options_.sync.validate) return true;
  if (!report_.obstacles().empty()) return false;
  if (program_.best().os != symptoms_.host.profile.os()) {
    report_.add_notes(absl::StrCat(
        "A program for ", SystemTitle(program_.best().os),
        " cannot be proven from ", SystemTitle(kThisSystem.name), "."));
    return true;
  }
  const SyncOptions options = AsProgram();
  options.on_step("proving " + report_.program());
  // The GPUs that the user has hidden are left alone.
  policy::ProgramVerdict verdict = program_.verdict;
  const std::vector<v1::Device> seen =
      SeenBy(after.programs[0], symptoms_.host);
  const std::vector<v1::Device>& all = symptoms_.host.usable_devices;
  for (size_t i = 0; i < all.size(); ++i) {
    if (std::ranges::count(seen, all[i].node(), &v1::Device::node) > 0) {
      continue;
    }
    verdict.devices[i].clear_code_target();
    verdict.devices[i].clear_effective_processor();
  }
  EnvironmentChanges environment = ChangesUnder(ours, Inherited());
  for (const auto& [name, value] : after.programs[0].variables) {
    if (IsSteering(name)) environment[name] = value;
  }
  ASSIGN_OR_RETURN(const ProgramProof proof,
                   ProveProgram(all, program_.best(), verdict, environment,
                                options.probe.checker));
  report_.mutable_results()->Assign(proof.results.begin(), proof.results.end());
  AddLines(proof.unchecked, *report_.mutable_notes());
  report_.set_proven(proof.passed());
  return proof.passed();
}

absl::Status Fixer::Apply() {
  if (delivery_) return WithAdviceOnRights(ApplyLibraries());
  ASSIGN_OR_RETURN(const bool sound, Prove());
  if (sound) return WithAdviceOnRights(Commit());
  report_.set_action(Fix::ACTION_NOT_VALIDATED);
  report_.clear_changes();
  const bool blames_code =
      absl::c_any_of(report_.results(), [](const v1::ValidationResult& result) {
        return policy::BlamesBuild(result);
      });
  const absl::Status planned =
      blames_code ? PlanLibraries().status() : absl::OkStatus();
  // The proof's result matters more than why no other library could be tried.
  if (!planned.ok()) {
    report_.add_notes(ValidUtf8(
        absl::StrCat("No other library was tried: ", planned.message(), ".")));
  }
  return absl::OkStatus();
}

absl::Status Fixer::ApplyLibraries() {
  const Delivery delivery = *std::exchange(delivery_, std::nullopt);
  const StoredFix before = fix_;
  const bool was_on_record = Exists(fix_.file);
  ASSIGN_OR_RETURN(const auto way_back, WayBackFrom(delivery));
  if (std::ranges::count(fix_.record.libraries(), way_back.folder(),
                         &v1::FixRecord::Libraries::folder) == 0) {
    *fix_.record.add_libraries() = way_back;
  }
  const auto attempt = [&]() -> absl::StatusOr<bool> {
    RETURN_IF_ERROR(SaveFix(fix_, around_));
    ASSIGN_OR_RETURN(client::Depot* const depot, options_.depot());
    ASSIGN_OR_RETURN(const RoundResult round, Deliver(delivery, *depot));
    RETURN_IF_ERROR(round.failure);
    *report_.mutable_results() = round.report.results();
    if (std::ranges::count(round.report.names(),
                           v1::NameChange::ACTION_SWITCHED,
                           &v1::NameChange::action) == 0) {
      report_.set_action(Fix::ACTION_NOT_VALIDATED);
      return false;
    }
    RETURN_IF_ERROR(Judge());
    if (!VariablesSuffice(program_, symptoms_.host)) {
      GiveUp();
      report_.add_notes("The program would not have loaded the new library.");
      return false;
    }
    const Lines changes = report_.changes();
    PlanVariables();
    if (report_.action() == Fix::ACTION_NOTHING_FITS) return false;
    *report_.mutable_changes() = changes;
    ASSIGN_OR_RETURN(const bool sound, Prove());
    report_.set_action(sound ? Fix::ACTION_PLANNED : Fix::ACTION_NOT_VALIDATED);
    return sound;
  };
  const absl::StatusOr<bool> done = attempt();
  if (done.value_or(false)) return Commit();
  report_.clear_changes();
  std::vector<std::string> notes;
  absl::Status undone = TakeBack(way_back, notes);
  AddLines(notes, *report_.mutable_notes());
  if (undone.ok() && !was_on_record) undone = RemoveFix(fix_);
  fix_ = before;
  return done.ok() ? undone : done.status();
}

absl::Status Fixer::Commit() {
  const bool changes = report_.action() == Fix::ACTION_PLANNED;
  if (!changes && !Exists(fix_.file)) return absl::OkStatus();
  for (const auto& [file, text] : hook_.files) {
    RETURN_IF_ERROR(CheckMayWrite(file));
  }
  const Lines old_hooks = fix_.record.hooks();
  v1::FixRecord& record = fix_.record = next_;
  record.set_launcher(hook_.launcher.string());
  NoteGrounds(program_, Inherited(), options_.sync.probe.sysfs_root, record);
  for (const auto& [file, text] : hook_.files) {
    AddLines({file}, *record.mutable_hooks());
  }
  for (const auto& [name, value] : hook_.lasting) {
    if (!LastingVariable(name)) (*record.mutable_lasting())[name] = value;
  }
  RETURN_IF_ERROR(SaveFix(fix_, around_));
  RETURN_IF_ERROR(SettleLastingVariables(hook_.lasting, record));
  record.clear_hooks();
  for (const auto& [file, text] : hook_.files) {
    if (changes) RETURN_IF_ERROR(WriteOwnFile(file, text));
    around_.user.Give(file);
    record.add_hooks(file.string());
  }
  for (const std::string& file : old_hooks) {
    if (!hook_.files.contains(file)) RETURN_IF_ERROR(RemoveOwnFile(file));
  }
  // A hook may lie in a folder that is watched.
  record.set_stamp(StampNow(record));
  RETURN_IF_ERROR(SaveFix(fix_, around_));
  if (changes) report_.set_action(Fix::ACTION_FIXED);
  if (changes || !hook_.launcher.empty()) {
    AddLines({hook_.next_step.empty() ? HowToRestart(program_.place)
                                      : hook_.next_step},
             *report_.mutable_next_steps());
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::agent
