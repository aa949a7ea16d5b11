#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "agent/fix/fix.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/host/sync_flags.h"
#include "cli/progress.h"
#include "cli/words.h"
#include "os/terminal.h"

namespace gfxdepot::cli {
namespace {

using Fix = v1::ProgramFix;

ExitCode ExitCodeOf(const Fix& fix) {
  if (fix.action() == Fix::ACTION_NOTHING_FITS) return ExitCode::kNothingFits;
  return fix.action() == Fix::ACTION_NOT_VALIDATED ? ExitCode::kValidationFailed
                                                   : ExitCode::kDone;
}

std::string Headline(const Fix& fix, bool undoing) {
  const std::string proof =
      fix.proven() ? ", as proven there." : ". That has not been proven.";
  switch (fix.action()) {
    case Fix::ACTION_KEPT:
      return "It needs no change to use the GPU" + proof;
    case Fix::ACTION_FIXED:
      return "Fixed: it can use the GPU" + proof;
    case Fix::ACTION_UNDONE:
      return fix.notes().empty() ? "Undone: all is as it was before the fix."
                                 : "Undone, but for the above.";
    case Fix::ACTION_NOTHING_FITS:
      return "It cannot be made to use the GPU with what is here.";
    case Fix::ACTION_NOT_VALIDATED:
      return "It did not pass on the GPU, so nothing has changed.";
    default:
      return undoing ? "Nothing has been undone." : "Nothing has changed.";
  }
}

void PrintPlan(const Fix& fix, const Output& output) {
  output.Line(absl::StrCat(fix.program(), fix.service().empty() ? "" : ", as ",
                           fix.service()));
  for (const v1::DeviceFit& fit : fix.devices()) {
    const std::string& seen = fit.effective_processor();
    if (fit.code_target().empty()) continue;
    output.Line(absl::StrCat("  ", fit.processor(), " runs ",
                             seen == fit.processor() ? "its own" : seen,
                             " code."));
  }
  for (const std::string& change : fix.changes()) output.Line("  " + change);
}

void PrintOutcome(const Fix& fix, bool undoing, const Output& output) {
  for (const v1::ValidationResult& result : fix.results()) {
    const bool passed = result.outcome() == v1::OUTCOME_PASSED;
    output.Line(absl::StrCat(
        "  ", result.library(), result.library().empty() ? "" : " on ",
        result.processor(), ": ",
        passed ? "" : InWords(result.outcome()) + ": ", result.evidence(),
        passed ? "" : ". ", result.next_step()));
  }
  for (const v1::Finding& obstacle : fix.obstacles()) {
    output.Line("  " + obstacle.message());
    output.Line("    Fix: " + obstacle.fix());
  }
  for (const std::string& note : fix.notes()) output.Line("  " + note);
  output.Line(Headline(fix, undoing));
  if (!fix.sources().empty()) {
    output.Line("Where to get the code; give an archive to `fix --from`:");
  }
  for (const std::string& source : fix.sources()) output.Line("  " + source);
  for (const std::string& step : fix.next_steps()) output.Line(step);
}

class FixCommand {
 public:
  FixCommand(Flags& flags, Output& output)
      : output_(output),
        trust_(flags, "Take only libraries that a key in this file has signed"),
        depot_flags_(flags),
        gpu_(flags) {
    flags.Add("program", &name_,
              "A program's folder, command, virtual environment or name; by "
              "default those that are found",
              "PROGRAM");
    flags.Add("--yes", &yes_, "Do not ask");
    flags.Add("--dry-run", &dry_run_, "Show the change, and make none");
    flags.Add("--undo", &undo_, "Leave the program as it was before its fix");
    flags.Add("--no-validate", &no_validate_,
              "Make the change without running anything on the GPU");
  }

  absl::StatusOr<ExitCode> Run() {
    RETURN_IF_ERROR(depot_flags_.Check());
    ShareNewFiles();
    SurviveFileSizeLimit();
    report_.set_dry_run(dry_run_);
    const absl::Status status = undo_ ? UndoAll() : FixAll();
    if (status.ok() || !report_.programs().empty()) output_.Answer(report_);
    RETURN_IF_ERROR(status);
    ExitCode worst = declined_ ? ExitCode::kFailure : ExitCode::kDone;
    for (const Fix& fix : report_.programs()) {
      worst = std::max(worst, ExitCodeOf(fix));
    }
    return worst;
  }

 private:
  absl::StatusOr<bool> Agreed() {
    if (dry_run_) return false;
    if (yes_) return true;
    if (!CanAsk() || output_.json()) {
      return absl::InvalidArgumentError(
          "nothing has changed, since nobody can be asked. Add --yes");
    }
    const std::string answer =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(Ask("Go on? [y/N] ")));
    const bool agreed = answer == "y" || answer == "yes";
    declined_ |= !agreed;
    return agreed;
  }

  absl::Status UndoAll() {
    const Variables variables = ChangedEnvironment({});
    const auto around = agent::Surroundings::Of(gpu_.sysfs_root, variables);
    ASSIGN_OR_RETURN(const auto fixes, FixesNamed(name_, variables, around));
    if (fixes.empty()) output_.Line("There is no fix to undo.");
    for (const agent::StoredFix& fix : fixes) {
      Fix report = PlanUndo(fix);
      PrintPlan(report, output_);
      ASSIGN_OR_RETURN(const bool agreed, Agreed());
      if (agreed) {
        ASSIGN_OR_RETURN(report, Undo(fix));
      }
      PrintOutcome(report, /*undoing=*/true, output_);
      *report_.add_programs() = report;
    }
    if (!dry_run_ && !declined_) TidyRecords(around);
    return absl::OkStatus();
  }

  absl::StatusOr<agent::FixOptions> Options() {
    agent::FixOptions options = {
        .sync = {.channel = depot_flags_.channel(),
                 .probe = gpu_.Options(),
                 .from_archive = depot_flags_.from_archive(),
                 .validate = !no_validate_,
                 .retry = true,
                 .on_step = Output::Note},
        .dry_run = dry_run_};
    options.sync.stage.progress = meter_.callback();
    ASSIGN_OR_RETURN(options.sync.trust, trust_.Read());
    if (depot_flags_.from_archive() || depot_flags_.has_server()) {
      options.depot = [this]() -> absl::StatusOr<client::Depot*> {
        if (depot_ == nullptr) {
          ASSIGN_OR_RETURN(depot_, depot_flags_.OpenForProgram());
        }
        return depot_.get();
      };
    }
    return options;
  }

  absl::Status FixAll() {
    ASSIGN_OR_RETURN(const agent::FixOptions options, Options());
    const std::vector names(name_.empty() ? 0 : 1, name_);
    ASSIGN_OR_RETURN(const agent::Symptoms symptoms,
                     agent::GatherHostSymptoms(options.sync.probe, names));
    ASSIGN_OR_RETURN(const auto places,
                     ProgramsMeant(names, symptoms.variables,
                                   agent::Surroundings::Of(
                                       gpu_.sysfs_root, symptoms.variables)));
    // One program's trouble does not keep the others from their fixes.
    absl::Status status;
    for (const agent::ProgramPlace& place : places) {
      const absl::Status fixed = FixOne(place, symptoms, options);
      if (!status.ok() && !fixed.ok()) Output::Note(fixed.message());
      status.Update(fixed);
    }
    if (!status.ok() || !report_.programs().empty()) return status;
    return WithReason(
        absl::FailedPreconditionError(
            "no program with AMD GPU code is in the usual places. Give its "
            "folder, its command or its virtual environment"),
        "NO_PROGRAM");
  }

  absl::Status FixOne(const agent::ProgramPlace& place,
                      const agent::Symptoms& symptoms,
                      const agent::FixOptions& options) {
    ASSIGN_OR_RETURN(agent::Fixer fixer,
                     agent::Fixer::Plan(place, symptoms, options));
    if (name_.empty() && !fixer.has_gpu_code()) return absl::OkStatus();
    const Fix& fix = fixer.report();
    PrintPlan(fix, output_);
    for (bool first = true;; first = false) {
      if (fix.action() == Fix::ACTION_PLANNED) {
        if (!first) PrintPlan(fix, output_);
        ASSIGN_OR_RETURN(const bool agreed, Agreed());
        if (!agreed) break;
      } else if (!first || dry_run_ || fix.action() != Fix::ACTION_KEPT) {
        break;
      }
      RETURN_IF_ERROR(fixer.Apply());
    }
    PrintOutcome(fix, /*undoing=*/false, output_);
    *report_.add_programs() = fix;
    return absl::OkStatus();
  }

  Output& output_;
  TrustFlags trust_;
  DepotFlags depot_flags_;
  GpuFlags gpu_;
  std::string name_;
  bool yes_ = false;
  bool dry_run_ = false;
  bool undo_ = false;
  bool no_validate_ = false;
  bool declined_ = false;
  ProgressMeter meter_{"Fetching"};
  std::unique_ptr<client::Depot> depot_;
  v1::FixReport report_;
};

absl::StatusOr<ExitCode> RunFix(Flags& flags, Output& output) {
  FixCommand command(flags, output);
  RETURN_IF_ERROR(flags.Parse());
  return command.Run();
}

const Registration kCommands = {
    {"fix", "Make a program use the GPU, prove it, and make that last",
     RunFix}};

}  // namespace
}  // namespace gfxdepot::cli
