#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/host/probe.h"
#include "agent/host/steering.h"
#include "agent/host/validate.h"
#include "agent/root/state.h"
#include "agent/round/prefix_proof.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/host/gpu_flags.h"
#include "cli/reading.h"
#include "cli/server_flags.h"
#include "policy/passage.h"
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

absl::StatusOr<ExitCode> ValidateGpus(const agent::ProbeOptions& options,
                                      Output& output) {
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

// A folder with no record, such as a layer in its image, is read as an upload
// would be. It then has no artifact's id.
absl::StatusOr<agent::Prefix> Examine(const std::string& folder) {
  ASSIGN_OR_RETURN(const agent::Root root, agent::Root::At(folder));
  if (!IsFolder(folder) || Exists(root.state_file())) {
    return absl::InvalidArgumentError(absl::StrCat(
        folder, IsFolder(folder)
                    ? " is a root, which `gfxdepot sync` validates"
                    : " is no folder; give one that `gfxdepot fetch` wrote"));
  }
  artifact::DiscardingSink nowhere;
  ASSIGN_OR_RETURN(const artifact::Ingested read,
                   IngestWithMeter("Reading", {{folder, folder}}, {}, nowhere));
  RETURN_IF_ERROR(artifact::CheckInstallable(read.summary));
  return agent::PrefixOf(folder, *read.manifest,
                         artifact::Cut::Whole(*read.manifest), {});
}

void PrintProof(const agent::PrefixProof& proof, const Output& output) {
  const v1::Install& install = proof.install;
  for (const v1::ValidationResult& result : install.results()) {
    output.Line(absl::StrCat(
        result.pci_address(), " ", result.processor(), ", ", result.library(),
        ": ", policy::InWords(result.outcome()), ": ", result.evidence()));
    for (const std::string& note : result.notes()) output.Line("  " + note);
    if (!result.next_step().empty()) output.Line("  " + result.next_step());
  }
  output.Line(absl::StrCat(
      install.artifact().name(), " ", install.artifact().version(),
      agent::Proven(install) ? " is proven on " : " is not proven on ",
      absl::StrJoin(policy::ServedBy(install.choice()), ", "), "."));
}

// With no uplink, nobody hears of it.
absl::StatusOr<ExitCode> ValidatePrefix(
    const std::string& folder, const agent::ProbeOptions& options,
    const std::optional<agent::UplinkOptions>& uplink, Output& output) {
  ASSIGN_OR_RETURN(const auto recorded, agent::ReadPrefix(folder));
  if (recorded) RETURN_IF_ERROR(agent::VerifyPrefix(*recorded));
  ASSIGN_OR_RETURN(const agent::Prefix prefix,
                   recorded ? *recorded : Examine(folder));
  ASSIGN_OR_RETURN(const agent::PrefixProof proof,
                   agent::ProvePrefix(prefix, options));
  PrintProof(proof, output);
  v1::ValidationReport report;
  *report.mutable_results() = proof.install.results();
  if (uplink) {
    const absl::StatusOr<std::string> host =
        recorded ? agent::ReportPrefix(prefix, proof, *uplink)
                 : absl::FailedPreconditionError(
                       "only a folder that `fetch --modulefile` wrote says "
                       "which build it is");
    if (host.ok()) {
      report.set_reported_as(*host);
      output.Line(absl::StrCat("The server has this from ", *host, "."));
    } else {
      Output::Note(absl::StrCat("The server has not heard of this: ",
                                host.status().message()));
    }
  }
  output.Answer(report);
  return agent::Proven(proof.install) ? ExitCode::kDone
                                      : ExitCode::kValidationFailed;
}

absl::StatusOr<ExitCode> Validate(Flags& flags, Output& output) {
  std::string prefix;
  agent::UplinkOptions uplink = {.load = ServerFlags::Load,
                                 .on_note = Output::Note};
  flags.Add("prefix", &prefix,
            "A folder that `fetch` wrote, to prove its libraries; a server "
            "that is set hears of it",
            "DIR");
  GpuFlags gpu(flags);
  ServerFlags server(flags);
  flags.Add("--host-name", &uplink.host_name,
            "The name to report under; by default the machine's", "NAME");
  RETURN_IF_ERROR(flags.Parse());
  if (prefix.empty()) return ValidateGpus(gpu.Options(), output);
  uplink.given = server.settings();
  uplink.sysfs_root = gpu.sysfs_root;
  return ValidatePrefix(
      prefix, gpu.Options(),
      server.Configured() ? std::optional(uplink) : std::nullopt, output);
}

const Registration kCommands = {{"validate",
                                 "Run kernels on this host's GPUs, or a "
                                 "prefix's libraries, and compare with the CPU",
                                 Validate}};

}  // namespace
}  // namespace gfxdepot::cli
