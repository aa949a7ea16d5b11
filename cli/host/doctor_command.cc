#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/fix/doctor.h"
#include "base/status.h"
#include "base/text.h"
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
  for (const v1::DiagnosedProgram& program : diagnosis.programs()) {
    output.Line(absl::StrCat(
        "Read  ", program.path(), program.service().empty() ? "" : ", as ",
        program.service(), ": ", Count(program.gpu_files_size(), "file"),
        " with GPU code", program.hip_version().empty() ? "" : ", for HIP ",
        program.hip_version()));
  }
  if (diagnosis.programs().empty()) {
    output.Line("Read  no program in the usual places; name one");
  }
  for (const v1::Finding& finding : diagnosis.findings()) {
    output.Line();
    output.Line(finding.message());
    output.Line("  Fix: " + finding.fix());
  }
  if (!diagnosis.notes().empty()) output.Line();
  for (const std::string& note : diagnosis.notes()) output.Line(note);
  if (!diagnosis.findings().empty()) return;
  output.Line();
  output.Line(diagnosis.programs().empty()
                  ? "Nothing is wrong with this host. No program was checked."
                  : "Nothing is wrong here, as far as files and variables show.");
  output.Line(
      "Nothing ran on a GPU, and a program's own list of GPUs was not read. "
      "`gfxdepot fix` proves a program, and `gfxdepot validate` the GPUs.");
}

absl::StatusOr<ExitCode> Doctor(Flags& flags, Output& output) {
  std::vector<std::string> programs;
  flags.Add("program", &programs,
            "A program's folder, command, virtual environment or name; by "
            "default those that are found, and the system's ROCm",
            "PROGRAM");
  GpuFlags gpu(flags);
  RETURN_IF_ERROR(flags.Parse());
  ASSIGN_OR_RETURN(
      const agent::Symptoms symptoms,
      agent::GatherSymptoms(gpu.Options(), programs));
  const v1::Diagnosis diagnosis = agent::Diagnose(symptoms);
  output.Answer(diagnosis);
  Print(diagnosis, output);
  return diagnosis.findings().empty() ? ExitCode::kDone : ExitCode::kFailure;
}

const Registration kCommands = {
    {"doctor", "Say why a GPU is not used, and how to fix it", Doctor}};

}  // namespace
}  // namespace gfxdepot::cli
