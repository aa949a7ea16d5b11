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
  output.Line(absl::StrCat(profile.os(), " ", profile.cpu(), ", glibc ",
                           profile.glibc(), ", libstdc++ ",
                           OrDash(profile.libstdcxx())));
  for (const std::string& note : report.notes()) output.Line(note);
}

class ProbeCommand : public Command {
 public:
  void Declare(Flags& flags) override { gpu_.Declare(flags); }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    ASSIGN_OR_RETURN(const agent::HostFacts facts,
                     agent::Probe(gpu_.Options()));
    v1::ProbeReport report;
    report.mutable_devices()->Add(facts.devices.begin(), facts.devices.end());
    report.mutable_runtimes()->Add(facts.runtimes.begin(),
                                   facts.runtimes.end());
    report.mutable_notes()->Add(facts.notes.begin(), facts.notes.end());
    *report.mutable_profile() = facts.profile;
    output.Answer(report);
    PrintDevices(report, output);
    PrintRuntimes(report, output);
    return facts.devices.empty() ? ExitCode::kNothingFits : ExitCode::kDone;
  }

 private:
  GpuFlags gpu_;
};

const Registration<ProbeCommand> kProbe(
    "probe", "Show this host's GPUs and HIP runtimes");

}  // namespace
}  // namespace gfxdepot::cli
