#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/host/probe.h"
#include "agent/host/steering.h"
#include "agent/host/validate.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/host/gpu_flags.h"
#include "policy/phrases.h"

namespace gfxdepot::cli {
namespace {

void Print(const v1::Device& device, const v1::ValidationResult& result,
           const Output& output) {
  std::string heading =
      absl::StrCat(device.pci_address(), " ", device.processor());
  if (!device.reported_target().empty() &&
      !device.reported_target().starts_with(device.processor())) {
    absl::StrAppend(&heading, " as ", device.reported_target());
  }
  if (!result.hip_version().empty()) {
    absl::StrAppend(&heading, ", HIP ", result.hip_version());
  }
  output.Line(heading + ": " + policy::InWords(result.outcome()));
  for (const v1::Check& check : result.checks()) {
    output.Line(
        absl::StrCat("  ", check.name(), ": ", policy::InWords(check.outcome()),
                     check.detail().empty() ? "" : ": ", check.detail()));
  }
  if (result.checks().empty()) output.Line("  " + result.evidence());
  for (const std::string& note : result.notes()) output.Line("  " + note);
  if (!result.next_step().empty()) output.Line("  " + result.next_step());
}

absl::StatusOr<ExitCode> Validate(Flags& flags, Output& output) {
  GpuFlags gpu(flags);
  RETURN_IF_ERROR(flags.Parse());
  const agent::ProbeOptions options = gpu.Options();
  ASSIGN_OR_RETURN(const agent::HostFacts facts, agent::Probe(options));
  // A card that is set aside, for a virtual machine or another job, fails
  // nothing.
  std::vector<v1::Device> devices =
      agent::VisibleDevices(facts.usable_devices, ChangedEnvironment({}));
  if (devices.empty()) devices = facts.devices;
  if (devices.size() < facts.devices.size()) {
    Output::Note(absl::StrCat(
        "Leaving out ", Count(facts.devices.size() - devices.size(), "GPU"),
        " that programs cannot see; `gfxdepot probe` says why."));
  }
  ASSIGN_OR_RETURN(const std::vector<v1::ValidationResult> results,
                   agent::ValidateDevices(devices, options.checker));
  v1::ValidationReport report;
  ExitCode code = ExitCode::kDone;
  for (size_t i = 0; i < results.size(); ++i) {
    *report.add_results() = results[i];
    Print(devices[i], results[i], output);
    if (results[i].outcome() != v1::OUTCOME_PASSED) {
      code = ExitCode::kValidationFailed;
    }
  }
  output.Answer(report);
  if (!results.empty()) return code;
  Output::Note("There is no AMD GPU to validate; `gfxdepot doctor` says why.");
  return ExitCode::kNothingFits;
}

const Registration kCommands = {
    {"validate", "Run kernels on this host's GPUs and compare with the CPU",
     Validate}};

}  // namespace
}  // namespace gfxdepot::cli
