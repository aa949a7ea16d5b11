#include "agent/host/checker.h"

#include <atomic>
#include <chrono>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/host/advice.h"
#include "agent/host/check_user.h"
#include "agent/host/platform.h"
#include "agent/host/runtimes.h"
#include "agent/host/steering.h"
#include "base/status.h"
#include "base/text.h"
#include "kernels/protocol.h"

namespace gfxdepot::agent {
namespace {

namespace protocol = kernels::protocol;

v1::Outcome ParseOutcome(const std::string& name) {
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  v1::Outcome_Parse("OUTCOME_" + name, &outcome);
  return outcome;
}

void ReadRecord(absl::string_view line, CheckerRun& run) {
  std::vector<std::string> fields = absl::StrSplit(ValidUtf8(line), '\t');
  fields.resize(5);
  const std::string& kind = fields[0];
  if (kind == protocol::kRuntimeRecord) {
    run.runtime_version = fields[1];
    run.runtime_path = fields[2];
  } else if (kind == protocol::kDeviceRecord) {
    run.devices.push_back({fields[1], fields[2], fields[3], fields[4] == "1"});
  } else if (kind == protocol::kStepRecord) {
    run.step = fields[1];
  } else if (kind == protocol::kCheckRecord) {
    v1::Check& check = run.checks.emplace_back();
    check.set_name(fields[1]);
    check.set_outcome(ParseOutcome(fields[2]));
    check.set_detail(fields[3]);
  } else if (kind == protocol::kDepthRecord) {
    v1::Depth_Parse("DEPTH_" + fields[1], &run.depth);
  } else if (kind == protocol::kFileRecord) {
    run.files.emplace(line.substr(line.find('\t') + 1));
  } else if (kind == protocol::kLoadedRecord) {
    run.loaded.emplace(line.substr(line.find('\t') + 1));
  } else if (kind == protocol::kComputedRecord) {
    run.computed.emplace(line.substr(line.find('\t') + 1));
  } else if (kind == protocol::kFamilyRecord) {
    run.families.push_back(fields[1]);
  } else if (kind == protocol::kSkippedRecord) {
    run.skipped.push_back(fields[1]);
  } else if (kind == protocol::kOthersRecord) {
    run.has_other_families = true;
  } else if (kind == protocol::kVerdictRecord) {
    run.verdict = ParseOutcome(fields[1]);
    run.evidence = fields[2];
  }
}

CheckerRun NotRun(v1::Outcome verdict, absl::string_view evidence) {
  CheckerRun run;
  run.verdict = verdict;
  run.evidence = ValidUtf8(evidence);
  return run;
}

// A HIP that the caller's programs would get must not give way to another.
std::vector<Path> NeededPaths(const CheckerOptions& options,
                              const Variables& inherited) {
  std::vector<Path> paths = options.needed_paths;
  for (const Path& folder : LoaderPaths(inherited)) {
    for (const std::string& name : NamesIn(folder)) {
      if (IsRuntimeFile(name)) paths.push_back(folder / name);
    }
  }
  return paths;
}

CheckerRun Launch(ProcessOptions process, const CheckerOptions& options) {
  const Variables inherited = ChangedEnvironment(options.environment);
  const std::optional<Account>& account = process.account;
  if (account) {
    const auto closed =
        FirstClosedTo(*account, NeededPaths(options, inherited));
    if (!closed.ok()) {
      return NotRun(v1::OUTCOME_NO_PERMISSION, closed.status().message());
    }
    if (!closed->empty()) {
      return NotRun(v1::OUTCOME_NO_PERMISSION,
                    absl::StrCat("the user ", account->user, " cannot read ",
                                 closed->string()));
    }
    if (!FirstClosedTo(*account, {"."}).value_or(".").empty()) {
      process.folder = "/";
    }
    process.environment["USER"] = account->user;
  }
  const CheckHome home(account, inherited);
  if (!home.path().empty()) {
    MakeHome(home.path(), inherited, process.environment);
  } else if (process.arguments[1] != protocol::kProbe &&
             process.arguments[1] != protocol::kCxxLibrary) {
    return NotRun(
        v1::OUTCOME_NO_SPACE,
        absl::StrCat("no folder for temporary files has room for HIP's; set ",
                     kAdvice.temporary_place, " to one that has"));
  }
  absl::StatusOr<ProcessResult> result =
      RunProcess(process, options.timeout, options.cancel);
  if (!result.ok()) {
    return NotRun(absl::IsPermissionDenied(result.status())
                      ? v1::OUTCOME_NO_PERMISSION
                      : v1::OUTCOME_MISSING_DEPENDENCY,
                  result.status().message());
  }
  CheckerRun run;
  run.process = *std::move(result);
  if (account) {
    run.closed_path =
        FirstClosedTo(*account, LoaderPaths(inherited)).value_or("");
  }
  return run;
}

void ReadRecords(CheckerRun& run) {
  for (const absl::string_view line :
       absl::StrSplit(run.process.output, '\n')) {
    ReadRecord(line, run);
  }
}

// When this process last may have made the driver reset a GPU.
std::atomic<std::chrono::steady_clock::time_point> last_reset;

bool IsResting() {
  const auto last = last_reset.load();
  return last != decltype(last)() &&
         std::chrono::steady_clock::now() - last < std::chrono::minutes(1);
}

}  // namespace

CheckerRun ParseCheckerRun(ProcessResult process) {
  CheckerRun run;
  run.process = std::move(process);
  ReadRecords(run);
  return run;
}

absl::StatusOr<CheckerRun> RunConfined(ProcessOptions process,
                                       const CheckerOptions& options) {
  for (const auto& [name, none] :
       WithoutSecrets(ChangedEnvironment(options.environment))) {
    process.environment[name] = none;
  }
  ASSIGN_OR_RETURN(process.account, ChooseCheckUser(options));
  CheckerRun run = Launch(process, options);
  if (options.cancel.stop_requested()) {
    return absl::CancelledError("the GPU check was cancelled");
  }
  if (process.account) run.user = ValidUtf8(process.account->user);
  return run;
}

absl::StatusOr<CheckerRun> RunChecker(
    const std::vector<std::string>& arguments,
    const std::vector<std::string>& hip_locations,
    const CheckerOptions& options, const CheckerInput& input) {
  if (arguments[0] == protocol::kValidate && IsResting()) {
    return NotRun(v1::OUTCOME_BUSY,
                  "it was not tried, as a check has just hung the GPU, and "
                  "several resets in a row stop the machine");
  }
  const Path program =
      options.program.empty() ? CheckerFile() : options.program;
  ProcessOptions process = {.arguments = {program.string()},
                            .environment = options.environment,
                            .input = input.words,
                            .input_file = input.file ? &*input.file : nullptr,
                            .output_is_progress = true};
  process.arguments.insert(process.arguments.end(), arguments.begin(),
                           arguments.end());
  if (options.adds_hip_folder) AddHipFolder(hip_locations, process.environment);
  for (const std::string& location : hip_locations) {
    process.arguments.push_back(CheckerArgument(protocol::kHipKey, location));
  }
  // HIP would keep all the code that it unpacks, and some releases then hand
  // out one bundle's for another.
  process.environment[kCodeCache] = "0";
  ASSIGN_OR_RETURN(CheckerRun run, RunConfined(process, options));
  ReadRecords(run);
  if (kDriver.resets_add_up && MayHaveResetGpu(Judge(run))) {
    last_reset = std::chrono::steady_clock::now();
  }
  if (!absl::StrContains(run.evidence, kStackRefusal)) return run;
  const std::string others = ChangedEnvironment(process.environment)[kTunables];
  process.environment[kTunables] =
      absl::StrCat(others, others.empty() ? "" : ":", kExecutableStack);
  ASSIGN_OR_RETURN(run, RunConfined(process, options));
  ReadRecords(run);
  run.needed_executable_stack = !absl::StrContains(run.evidence, kStackRefusal);
  return run;
}

std::string CheckerArgument(absl::string_view key, absl::string_view value) {
  return absl::StrCat(key, "=", value);
}

CheckerOptions WithoutSteering(CheckerOptions options) {
  for (const auto& [name, value] : ChangedEnvironment(options.environment)) {
    if (IsSteering(name)) options.environment[name] = std::nullopt;
  }
  return options;
}

absl::string_view PciSlotOf(absl::string_view pci_address) {
  return pci_address.substr(0, pci_address.find('.'));
}

}  // namespace gfxdepot::agent
