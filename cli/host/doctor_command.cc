#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/fix/doctor.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/gpu_flags.h"

namespace gfxdepot::cli {
namespace {

void Print(const v1::Diagnosis& diagnosis, const Output& output) {
  for (const v1::Device& device : diagnosis.devices()) {
    output.Line(absl::StrCat("GPU   ", device.pci_address(), " ",
                             device.processor(), " ", device.name()));
  }
  for (const std::string& folder : diagnosis.folders()) {
    output.Line("ROCm  " + folder);
  }
  if (diagnosis.folders().empty()) {
    output.Line(
        "ROCm  no libraries in the usual places; name a program's folder");
  }
  for (const v1::Finding& finding : diagnosis.findings()) {
    output.Line();
    output.Line(finding.message());
    output.Line("  Fix: " + finding.fix());
  }
  if (!diagnosis.findings().empty()) return;
  output.Line();
  output.Line("Nothing is wrong here. `gfxdepot validate` tries the GPUs.");
}

absl::StatusOr<ExitCode> Doctor(Flags& flags, Output& output) {
  std::vector<std::string> folders;
  flags.Add("folder", &folders,
            "Look for ROCm libraries here, and not in the "
            "usual places",
            "DIR");
  GpuFlags gpu(flags);
  RETURN_IF_ERROR(flags.Parse());
  ASSIGN_OR_RETURN(
      const agent::Symptoms symptoms,
      agent::GatherSymptoms(gpu.Options(), {folders.begin(), folders.end()}));
  const v1::Diagnosis diagnosis = agent::Diagnose(symptoms);
  output.Answer(diagnosis);
  Print(diagnosis, output);
  return diagnosis.findings().empty() ? ExitCode::kDone : ExitCode::kFailure;
}

const Registration kCommands = {
    {"doctor", "Say why a GPU is not used, and how to fix it", Doctor}};

}  // namespace
}  // namespace gfxdepot::cli
