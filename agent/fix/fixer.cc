// A fix keeps this order, so that an undo finds all that a crash has left:
//  1. Record the root that is to get libraries, and run a round in it.
//  2. Judge the program as it is then, and prove it.
//  3. Record the variables, with the hooks that there are and are to be.
//  4. Write the hooks, and remove those that are no longer needed.

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/fix.h"
#include "agent/fix/own_file.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "agent/program/proof.h"
#include "agent/root/state.h"
#include "base/status.h"
#include "base/text.h"
#include "os/machine.h"
#include "policy/resolve.h"

namespace gfxdepot::agent {
namespace {

using Fix = v1::ProgramFix;
using Lines = google::protobuf::RepeatedPtrField<std::string>;

void AddLines(const std::vector<std::string>& lines, Lines& all) {
  for (const std::string& line : lines) {
    if (!absl::c_linear_search(all, ValidUtf8(line))) all.Add(ValidUtf8(line));
  }
}

// The cards in sight that lack code.
int CountLackingCards(const Patient& program, const HostFacts& host) {
  int cards = 0;
  for (size_t i = 0; i < program.verdict.devices.size(); ++i) {
    cards += !host.usable_devices[i].integrated() &&
             program.verdict.devices[i].code_target().empty() &&
             !program.verdict.gaps[i].empty();
  }
  return cards;
}

// An integrated GPU is no stand-in for a card.
bool VariablesSuffice(const Patient& program, const HostFacts& host) {
  return program.verdict.works &&
         (program.verdict.cards > 0 || CountLackingCards(program, host) == 0);
}

std::string DescribeVariables(const Variables& variables) {
  std::vector<std::string> words;
  for (const auto& [name, value] : variables) {
    words.push_back(value.empty() ? "no " + name : absl::StrCat(name, "=", value));
  }
  return words.empty() ? "Drop the variables, which it no longer needs."
                       : absl::StrCat("Give it the variables ",
                                      absl::StrJoin(words, ", "), ".");
}

absl::Status WithAdviceOnRights(const absl::Status& status) {
  if (!absl::IsPermissionDenied(status)) return status;
  return WithReason(
      absl::PermissionDeniedError(absl::StrCat(
          status.message(), ". Run the same command as an administrator")),
      ReasonOf(status));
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
  RETURN_IF_ERROR(fixer.Judge(place));
  const Patient& program = fixer.program_;
  const HostFacts& host = symptoms.host;
  if (fixer.has_gpu_code() && !SeenBy(program, host).empty() &&
      (!program.verdict.works || CountLackingCards(program, host) > 0)) {
    const absl::StatusOr<bool> planned = fixer.PlanLibraries();
    if (planned.value_or(false)) return fixer;
    // A server that is down keeps no card from what variables can do for it.
    if (!absl::IsUnavailable(planned.status()) || !VariablesSuffice(program, host)) {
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

const Variables& Fixer::Inherited() const {
  const std::optional<Service>& service = program_.place.service;
  return service ? service->variables : symptoms_.variables;
}

absl::Status Fixer::Judge(const ProgramPlace& place) {
  program_ = {ProgramPlace(place)};
  const v1::Trust& trust = options_.sync.trust;
  if (!trust.opt_ins().empty()) {
    *fix_.record.mutable_trust()->mutable_opt_ins() = trust.opt_ins();
  }
  ASSIGN_OR_RETURN(const auto tables,
                   policy::TablesFor(policy::RulesFor(fix_.record.trust(), {})));
  ASSIGN_OR_RETURN(given_, GivenBy(fix_.record, Inherited(), !options_.dry_run));
  Variables ours = given_.variables;
  // The user's overrides stay for now: what they do is part of the judgement.
  for (const auto& [name, value] : Inherited()) {
    if (name.starts_with(kOverride) && !value.empty()) ours[name] = value;
  }
  ASSIGN_OR_RETURN(
      program_,
      AssessAsStarted(
          ProgramPlace(program_.place),
          given_.variables.empty() ? std::nullopt : std::optional(ours),
          symptoms_, options_.sync.probe.sysfs_root,
          {tables.get(), !fix_.record.trust().opt_ins().empty(), given_.names}));
  report_.mutable_devices()->Assign(program_.verdict.devices.begin(),
                                    program_.verdict.devices.end());
  return absl::OkStatus();
}

// An override that the caller's shell has is one that the next may lack, so the
// verdict's variables are needed whether or not they are set now.
Variables Fixer::NeededVariables() const {
  Variables needed = given_.variables;
  for (const auto& [name, value] : program_.paths) {
    std::string& ours = needed[name];
    ours = name == kLibraryPath && !ours.empty()
               ? absl::StrCat(ours, kPathSeparator, value)
               : value;
  }
  Variables steering(program_.verdict.environment.begin(),
                     program_.verdict.environment.end());
  for (const auto& [name, value] : Inherited()) {
    if (name.starts_with(kOverride)) steering.emplace(name, "");
  }
  needed.insert(steering.begin(), steering.end());
  // A service has its own at each start, and a list that hides nothing more is
  // of no use to anyone.
  const Variables after = VariablesUnder(needed, Inherited());
  const auto nodes = [&](const Variables& variables) {
    std::vector<uint32_t> seen;
    for (const auto& one : VisibleDevices(symptoms_.host.usable_devices, variables)) {
      seen.push_back(one.node());
    }
    return seen;
  };
  const bool is_as_now =
      nodes(after) == nodes(Inherited()) &&
      absl::c_all_of(needed, [&](const auto& variable) {
        const auto& [name, value] = variable;
        return (IsSteering(name) && !name.starts_with(kOverride)) ||
               (program_.place.service && Inherited().contains(name) &&
                Inherited().at(name) == value && !value.empty());
      });
  return is_as_now && fix_.record.variables().empty() ? Variables() : needed;
}

void Fixer::PlanVariables() {
  const BackEnd& back_end = program_.best();
  const Variables needed = NeededVariables();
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
  if (back_end.os != symptoms_.host.profile.os()) {
    next_.mutable_variables()->clear();
    const auto& wanted = program_.verdict.environment;
    if (wanted.empty()) return;
    report_.add_next_steps(
        absl::StrCat("On Windows, start it with ",
                     absl::StrJoin(wanted, " ", absl::PairFormatter("=")), "."));
    return;
  }
  if (needed.empty() && fix_.record.hooks().empty()) return;
  hook_ = HookFor(program_.place, back_end, next_, Inherited(), around_);
  report_.set_launcher(ValidUtf8(hook_.launcher.string()));
  const Variables had(fix_.record.variables().begin(),
                      fix_.record.variables().end());
  const bool is_written = absl::c_all_of(hook_.files, [](const auto& file) {
    return ReadFile(file.first).value_or("") == Sealed(file.second);
  });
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
    if (preview.names().empty()) {
      report_.add_notes("The server has no build of what it lacks.");
    }
    for (const v1::NameChange& change : preview.names()) {
      for (const std::string& reason : change.reasons()) {
        report_.add_notes(absl::StrCat(change.name(), " ", reason));
      }
      if (change.action() != v1::NameChange::ACTION_HELD) continue;
      report_.add_notes(absl::StrCat(
          "A rollback holds ", change.name(), ". `gfxdepot rollback --release "
          "--into ", ShellWord(delivery.root.name()), "` ends that."));
    }
    return false;
  }
  report_.clear_changes();
  report_.clear_sources();
  for (const v1::NameChange& change : preview.names()) {
    if (change.action() != v1::NameChange::ACTION_SWITCHED) continue;
    *report_.mutable_devices() = change.devices();
    report_.add_changes(absl::StrCat(
        "Put ", change.name(), " ", change.version(), " into ",
        delivery.root.name(),
        delivery.root.program_folder()
            ? ", and keep the files that it replaces."
            : ", where no other program looks."));
  }
  *report_.mutable_environment() = preview.environment();
  if (!preview.environment().empty() || !delivery.root.program_folder()) {
    Variables wanted(preview.environment().begin(), preview.environment().end());
    if (!delivery.root.program_folder()) wanted[kLibraryPath] = "that folder";
    v1::FixRecord planned = fix_.record;
    planned.mutable_variables()->insert(wanted.begin(), wanted.end());
    AddLines({DescribeVariables(wanted),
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
  std::erase_if(alone.programs[0].variables,
                [](auto& one) { return one.first.starts_with(kOverride); });
  alone.variables = alone.programs[0].variables;
  const v1::Diagnosis diagnosis = Diagnose(alone);
  *report_.mutable_obstacles() = diagnosis.findings();
  AddLines(SourcesFor(program_), *report_.mutable_sources());
  if (!fix_.record.variables().empty() && GpusHaveChanged(fix_.record)) {
    report_.add_next_steps(absl::StrCat("Its variables are for other GPUs. ",
                                        FixCommand(program_.place),
                                        " --undo takes them away."));
  }
}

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
    report_.add_notes("A program for Windows cannot be proven from Linux.");
    return true;
  }
  const SyncOptions options = AsProgram();
  options.on_step("proving " + report_.program());
  // The GPUs that the user has hidden are left alone.
  policy::ProgramVerdict verdict = program_.verdict;
  const std::vector<v1::Device> seen = SeenBy(after.programs[0], symptoms_.host);
  const std::vector<v1::Device>& all = symptoms_.host.usable_devices;
  for (size_t i = 0; i < all.size(); ++i) {
    if (std::ranges::count(seen, all[i].node(), &v1::Device::node) > 0) continue;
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
        return result.outcome() != v1::OUTCOME_PASSED &&
               JudgesArtifact(result.outcome());
      });
  return blames_code ? PlanLibraries().status() : absl::OkStatus();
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
    if (std::ranges::count(round.report.names(), v1::NameChange::ACTION_SWITCHED,
                           &v1::NameChange::action) == 0) {
      report_.set_action(Fix::ACTION_NOT_VALIDATED);
      return false;
    }
    RETURN_IF_ERROR(Judge(program_.place));
    if (!VariablesSuffice(program_, symptoms_.host)) {
      GiveUp();
      report_.add_notes("The program would not have loaded the new library.");
      return false;
    }
    const Lines changes = report_.changes();
    PlanVariables();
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
  for (const auto& [file, text] : hook_.files) RETURN_IF_ERROR(CheckMayWrite(file));
  const Lines old_hooks = fix_.record.hooks();
  v1::FixRecord& record = fix_.record = next_;
  const Path& sysfs_root = options_.sync.probe.sysfs_root;
  record.set_launcher(hook_.launcher.string());
  record.set_sysfs_root(AbsolutePath(sysfs_root).value_or(sysfs_root).string());
  const std::vector<std::string> gpus = GpusAt(sysfs_root);
  record.mutable_gpus()->Assign(gpus.begin(), gpus.end());
  record.clear_inherited();
  for (const auto& [name, value] : Inherited()) {
    if (BearsOnGpu(name)) (*record.mutable_inherited())[name] = ValidUtf8(value);
  }
  record.clear_watched();
  AddLines(WatchedPaths(program_.place, program_.mended), *record.mutable_watched());
  record.clear_stamp();
  for (const auto& [file, text] : hook_.files) {
    AddLines({file}, *record.mutable_hooks());
  }
  RETURN_IF_ERROR(SaveFix(fix_, around_));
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
  record.set_stamp(StampOfPaths(
      std::vector(record.watched().begin(), record.watched().end())));
  RETURN_IF_ERROR(SaveFix(fix_, around_));
  if (changes) report_.set_action(Fix::ACTION_FIXED);
  const std::optional<Service>& service = program_.place.service;
  if (!hook_.next_step.empty() && (changes || !hook_.launcher.empty())) {
    AddLines({hook_.next_step}, *report_.mutable_next_steps());
  } else if (changes) {
    AddLines({service ? "Restart the service: " +
                            RestartCommand(service->name, service->machine.empty())
                      : "Start the program as before."},
             *report_.mutable_next_steps());
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::agent
