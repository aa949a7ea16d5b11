#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/host/probe.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/host/gpu_flags.h"
#include "cli/words.h"
#include "proto/probe.pb.h"

namespace gfxdepot::cli {
namespace {

void PrintDevices(const v1::ProbeReport& report, const Output& output) {
  if (report.devices().empty()) return;
  Table table = {{"ADDRESS", "TRUE ARCH", "HIP REPORTS", "FAMILY", "NAME"}};
  for (const v1::Device& device : report.devices()) {
    table.push_back(
        {OrDash(device.pci_address()),
         device.target().empty()
             ? OrDash(absl::StrJoin(device.candidates(), " or "))
             : device.target(),
         OrDash(device.reported_target()), OrDash(device.family()),
         device.name() + (device.integrated() ? " (integrated)" : "")});
  }
  output.Print(table);
  for (const v1::Device& device : report.devices()) {
    if (!device.unusable_reason().empty()) {
      output.Line(device.pci_address() + ": " + device.unusable_reason());
    }
    for (const std::string& note : device.notes()) {
      output.Line(device.pci_address() + ": " + note);
    }
  }
  output.Line();
}

void PrintRuntimes(const v1::ProbeReport& report, const Output& output) {
  for (const v1::HipRuntime& runtime : report.runtimes()) {
    output.Line(
        absl::StrCat("HIP ", runtime.version(), " (", runtime.path(), ") ",
                     runtime.failure().empty()
                         ? "sees " + Count(runtime.pci_addresses_size(), "GPU")
                         : "sees no GPU (" + runtime.failure() +
                               "); `gfxdepot doctor` says why"));
  }
  const v1::Profile& profile = report.profile();
  for (const v1::Profile::HipTraits& traits : profile.hip_traits()) {
    if (!traits.reads_kpack()) continue;
    output.Line("HIP " + traits.version() + " reads kpack archives");
  }
  std::string system = absl::StrCat(profile.os(), " ", profile.cpu());
  if (!profile.glibc().empty()) {
    absl::StrAppend(&system, ", glibc ", profile.glibc(), ", libstdc++ ",
                    OrDash(profile.libstdcxx()));
  }
  output.Line(system);
  for (const std::string& note : report.notes()) output.Line(note);
}

absl::StatusOr<ExitCode> Probe(Flags& flags, Output& output) {
  GpuFlags gpu(flags);
  RETURN_IF_ERROR(flags.Parse());
  ASSIGN_OR_RETURN(const agent::HostFacts facts, agent::Probe(gpu.Options()));
  v1::ProbeReport report;
  report.mutable_devices()->Add(facts.devices.begin(), facts.devices.end());
  report.mutable_runtimes()->Add(facts.runtimes.begin(), facts.runtimes.end());
  report.mutable_notes()->Add(facts.notes.begin(), facts.notes.end());
  *report.mutable_profile() = facts.profile;
  output.Answer(report);
  PrintDevices(report, output);
  PrintRuntimes(report, output);
  return facts.devices.empty() ? ExitCode::kNothingFits : ExitCode::kDone;
}

const Registration kCommands = {
    {"probe", "Show this host's GPUs and HIP runtimes", Probe}};

}  // namespace
}  // namespace gfxdepot::cli
