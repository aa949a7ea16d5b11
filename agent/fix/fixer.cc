// The planning half of a Fixer.

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/fix.h"
#include "agent/fix/lines.h"
#include "agent/fix/prescription.h"
#include "agent/host/advice.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/target.h"
#include "os/machine.h"
#include "policy/resolve.h"

namespace gfxdepot::agent {
namespace {

using Fix = v1::ProgramFix;
std::string DescribeVariables(const Variables& variables) {
  std::vector<std::string> set;
  std::vector<std::string> unset;
  for (const auto& [name, value] : variables) {
    if (value.empty()) {
      unset.push_back(name);
    } else {
      set.push_back(absl::StrCat(name, "=", value));
    }
  }
  if (variables.empty()) return "Drop the variables, which it no longer needs.";
  return absl::StrCat(
      set.empty() ? "" : "Give it the variables ", absl::StrJoin(set, ", "),
      unset.empty() ? ""
                    : (set.empty() ? "Keep from it the variables "
                                   : ", and keep from it "),
      absl::StrJoin(unset, ", "), ".");
}

std::vector<std::string> WhyNoDelivery(const Delivery& delivery) {
  if (delivery.preview.names().empty()) {
    return {"The server has no build of what it lacks."};
  }
  std::vector<std::string> lines;
  for (const v1::NameChange& change : delivery.preview.names()) {
    for (const std::string& reason : change.reasons()) {
      lines.push_back(absl::StrCat(change.name(), " ", reason));
    }
    if (change.action() != v1::NameChange::ACTION_HELD) continue;
    lines.push_back(absl::StrCat("A rollback holds ", change.name(),
                                 ", until `gfxdepot rollback --release --into ",
                                 CommandWord(delivery.root.name()), "`."));
  }
  return lines;
}

}  // namespace

absl::StatusOr<Fixer> Fixer::Plan(const ProgramPlace& place,
                                  const Symptoms& symptoms,
                                  const FixOptions& options) {
  const Surroundings around =
      Surroundings::Of(options.sync.probe.sysfs_root, symptoms.variables);
  ASSIGN_OR_RETURN(StoredFix fix, FixOf(place, around));
  Fixer fixer(symptoms, options, around, std::move(fix));
  fixer.report_.set_program(fixer.fix_.record.program());
  fixer.report_.set_service(fixer.fix_.record.service());
  fixer.program_.place = place;
  RETURN_IF_ERROR(fixer.Judge());
  const Patient& program = fixer.program_;
  const HostFacts& host = symptoms.host;
  if (fixer.has_gpu_code() && !program.best().path_trouble.empty()) {
    fixer.GiveUp();
    return fixer;
  }
  if (fixer.has_gpu_code() && !SeenBy(program, host).empty() &&
      (!program.verdict.works || CountLackingCards(program, host) > 0)) {
    const absl::StatusOr<bool> planned = fixer.PlanLibraries();
    if (planned.value_or(false)) return fixer;
    // A server that is down keeps no card from what variables can do for it.
    if (!absl::IsUnavailable(planned.status()) ||
        !VariablesSuffice(program, host)) {
      RETURN_IF_ERROR(planned.status());
    }
  }
  if (VariablesSuffice(program, host)) {
    fixer.PlanVariables();
  } else {
    fixer.GiveUp();
  }
  return fixer;
}

Variables Fixer::Inherited() const {
  const ProgramPlace& place = program_.place;
  Variables variables =
      place.service ? place.service->variables : symptoms_.variables;
  for (const auto& [name, value] : fix_.record.lasting()) variables.erase(name);
  for (const auto& [name, value] : place.forced) variables[name] = value;
  return variables;
}

absl::Status Fixer::Judge() {
  const v1::Trust& trust = options_.sync.trust;
  if (!trust.opt_ins().empty()) {
    *fix_.record.mutable_trust()->mutable_opt_ins() = trust.opt_ins();
  }
  const auto tables =
      policy::TablesFor(policy::RulesFor(fix_.record.trust(), {}));
  ASSIGN_OR_RETURN(given_,
                   GivenBy(fix_.record, Inherited(), !options_.dry_run));
  Variables ours = given_.variables;
  // The user's overrides stay for now: what they do is part of the judgement.
  for (const auto& [name, value] : Inherited()) {
    if (name.starts_with(gpu::kOverride) && !value.empty()) ours[name] = value;
  }
  ASSIGN_OR_RETURN(
      program_,
      AssessAsStarted(
          program_.place,
          given_.variables.empty() ? std::nullopt : std::optional(ours),
          symptoms_, options_.sync.probe.sysfs_root,
          {tables.get(), !fix_.record.trust().opt_ins().empty(),
           given_.names}));
  for (const auto& [name, value] : fix_.record.lasting()) {
    program_.variables.erase(name);
  }
  report_.mutable_devices()->Assign(program_.verdict.devices.begin(),
                                    program_.verdict.devices.end());
  return absl::OkStatus();
}

void Fixer::PlanVariables() {
  const BackEnd& back_end = program_.best();
  const Variables needed =
      NeededVariables(program_, symptoms_.host, given_.variables, Inherited(),
                      !fix_.record.variables().empty());
  next_ = fix_.record;
  next_.mutable_variables()->clear();
  next_.mutable_variables()->insert(needed.begin(), needed.end());
  *report_.mutable_environment() = next_.variables();
  AddLines(back_end.notes, *report_.mutable_notes());
  AddLines(ShortfallsOf(program_.verdict), *report_.mutable_notes());
  if (CountLackingCards(program_, symptoms_.host) > 0) {
    AddLines(SourcesFor(program_), *report_.mutable_sources());
  }
  report_.set_action(Fix::ACTION_KEPT);
  hook_ = {};
  if (const auto obstacle = OverruledBy(program_, needed, Inherited())) {
    *report_.add_obstacles() = *obstacle;
    report_.set_action(Fix::ACTION_NOTHING_FITS);
    return;
  }
  if (back_end.os != symptoms_.host.profile.os()) {
    next_.mutable_variables()->clear();
    const auto& wanted = program_.verdict.environment;
    if (wanted.empty()) return;
    report_.add_next_steps(absl::StrCat(
        "On ", SystemTitle(back_end.os), ", start it with ",
        absl::StrJoin(wanted, " ", absl::PairFormatter("=")), "."));
    return;
  }
  if (needed.empty() && fix_.record.hooks().empty() &&
      fix_.record.lasting().empty()) {
    return;
  }
  hook_ = HookFor(program_.place, back_end, next_, Inherited(), around_);
  report_.set_launcher(ValidUtf8(hook_.launcher.string()));
  const Variables had(fix_.record.variables().begin(),
                      fix_.record.variables().end());
  const bool is_written = IsInPlace(hook_);
  if (had != needed || !is_written) {
    report_.set_action(Fix::ACTION_PLANNED);
    AddLines({DescribeVariables(needed)}, *report_.mutable_changes());
    if (!is_written) AddLines({hook_.change}, *report_.mutable_changes());
  }
}

SyncOptions Fixer::AsProgram() const {
  SyncOptions options = options_.sync;
  *options.trust.mutable_opt_ins() = fix_.record.trust().opt_ins();
  CheckerOptions& checker = options.probe.checker;
  checker.owner = OtherOwnerOf(program_.best().folder);
  checker.adds_hip_folder = false;
  const std::optional<Service>& service = program_.place.service;
  if (service && checker.user.empty()) {
    const absl::StatusOr<Account> account = FindAccount(service->user);
    if (account.ok() && account->id != 0 && IsAdministrator()) {
      checker.user = service->user;
    }
  }
  for (const auto& [name, value] : ChangedEnvironment(checker.environment)) {
    if (BearsOnGpu(name)) checker.environment[name] = std::nullopt;
  }
  for (const auto& [name, value] : Inherited()) {
    if (BearsOnGpu(name)) checker.environment[name] = value;
  }
  return options;
}

absl::StatusOr<bool> Fixer::PlanLibraries() {
  if (!options_.depot || std::exchange(tried_libraries_, true)) return false;
  ASSIGN_OR_RETURN(client::Depot* const depot, options_.depot());
  // Its own root's libraries are those that are to be replaced.
  Patient bare = program_;
  bare.variables = Inherited();
  ASSIGN_OR_RETURN(Delivery delivery,
                   PlanDelivery(bare, fix_, AsProgram(), *depot));
  const v1::SyncReport& preview = delivery.preview;
  if (!delivery.changes_anything()) {
    AddLines(WhyNoDelivery(delivery), *report_.mutable_notes());
    return false;
  }
  if (absl::Status open = delivery.root.CheckMayChange(); !open.ok()) {
    if (!options_.dry_run) return open;
    AddLines({absl::StrCat("It takes an administrator to change ",
                           delivery.root.name(), ".")},
             *report_.mutable_notes());
  }
  report_.clear_changes();
  report_.clear_sources();
  for (const v1::NameChange& change : preview.names()) {
    if (change.action() != v1::NameChange::ACTION_SWITCHED) continue;
    *report_.mutable_devices() = change.devices();
    report_.add_changes(
        absl::StrCat("Put ", change.name(), " ", change.version(), " into ",
                     delivery.root.name(),
                     delivery.root.program_folder()
                         ? ", and keep the files that it replaces."
                         : ", where no other program looks."));
  }
  *report_.mutable_environment() = preview.environment();
  bare.verdict.environment = {preview.environment().begin(),
                              preview.environment().end()};
  // With the library, an integrated GPU may need the program's own consent.
  bare.verdict.devices = {report_.devices().begin(), report_.devices().end()};
  for (int i = 0; i < report_.devices_size(); ++i) {
    bare.verdict.cards += !report_.devices(i).code_target().empty() &&
                          !symptoms_.host.usable_devices[i].integrated();
  }
  Variables given;
  if (!delivery.root.program_folder()) given[kLibraryPath] = "that folder";
  const Variables wanted = NeededVariables(bare, symptoms_.host, given,
                                           Inherited(), /*has_any=*/false);
  if (!wanted.empty() && program_.best().os == symptoms_.host.profile.os()) {
    v1::FixRecord planned = fix_.record;
    planned.mutable_variables()->insert(wanted.begin(), wanted.end());
    AddLines(
        {DescribeVariables(wanted),
         HookFor(program_.place, program_.best(), planned, Inherited(), around_)
             .change},
        *report_.mutable_changes());
  }
  report_.set_action(Fix::ACTION_PLANNED);
  delivery_ = std::move(delivery);
  return true;
}

void Fixer::GiveUp() {
  report_.set_action(Fix::ACTION_NOTHING_FITS);
  report_.clear_changes();
  report_.clear_environment();
  Symptoms alone = symptoms_;
  alone.named = true;
  alone.programs = {program_};
  // No override of the user's is to blame, where none would help.
  std::erase_if(alone.programs[0].variables, [](auto& one) {
    return one.first.starts_with(gpu::kOverride);
  });
  alone.variables = alone.programs[0].variables;
  const v1::Diagnosis diagnosis = Diagnose(alone);
  *report_.mutable_obstacles() = diagnosis.findings();
  AddLines(SourcesFor(program_), *report_.mutable_sources());
  if (has_gpu_code()) {
    AddLines(OptInsFor(program_), *report_.mutable_next_steps());
  }
  if (!fix_.record.variables().empty() && GpusHaveChanged(fix_.record)) {
    report_.add_next_steps(absl::StrCat("Its variables are for other GPUs. ",
                                        FixCommand(program_.place),
                                        " --undo takes them away."));
  }
}

}  // namespace gfxdepot::agent
