#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifact/ingest/ingest.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/reading.h"
#include "cli/server_flags.h"

namespace gfxdepot::cli {
namespace {

std::string NeedsLine(const v1::RuntimeNeeds& needs) {
  std::vector<std::string> parts;
  if (!needs.bundled_hip_path().empty()) {
    parts.push_back("its own HIP (" + needs.bundled_hip_path() + ")");
  } else if (needs.hip_major() != 0) {
    parts.push_back(absl::StrCat("HIP ", needs.hip_major()));
  }
  if (!needs.rocm_version().empty()) {
    parts.push_back("ROCm " + needs.rocm_version());
  }
  if (!needs.glibc().empty()) parts.push_back("glibc " + needs.glibc());
  if (!needs.libstdcxx().empty()) {
    parts.push_back("GLIBCXX_" + needs.libstdcxx());
  }
  return absl::StrJoin(parts, ", ");
}

std::string CodeCell(const v1::TargetCode& code) {
  std::string cell = code.code_object_version() == 0
                         ? "SPIR-V"
                         : absl::StrCat("v", code.code_object_version());
  if (code.compressed_bundle_version() != 0) {
    absl::StrAppend(&cell, ", compressed v", code.compressed_bundle_version());
  }
  return cell;
}

void PrintLibrary(const v1::Library& library, const Output& output) {
  output.Line();
  output.Line("Library " + library.name());
  if (!library.binary_path().empty()) {
    output.Line("Binary:  " + library.binary_path());
  }
  if (!library.kernels_path().empty()) {
    output.Line("Kernels: " + library.kernels_path());
  }
  if (library.targets().empty()) return output.Line("No usable target.");
  Table table = {{"TARGET", "CODE OBJECT", "OWN SIZE"}};
  for (const v1::TargetCode& code : library.targets()) {
    table.push_back({code.id(), CodeCell(code),
                     code.size() == 0 ? "-" : FormatBytes(code.size())});
  }
  output.Print(table);
  for (const v1::TargetCode& code : library.targets()) {
    if (code.oversized_kernel_count() == 0) continue;
    output.Line(absl::StrCat(
        code.oversized_kernel_count(), " of the ", code.kernel_count(), " ",
        code.id(),
        " kernels cannot launch on a GPU with the small register file: ",
        absl::StrJoin(code.oversized_kernel_names(), ", ")));
  }
}

void PrintSummary(const v1::ArtifactSummary& summary, const Output& output) {
  output.Line(absl::StrCat(summary.name(), " ", summary.version(), ": ",
                           summary.os().empty()
                               ? "kernels alone"
                               : summary.os() + " " + summary.cpu(),
                           ", ", FormatBytes(summary.size()), " in ",
                           Count(summary.file_count(), "file")));
  if (!summary.id().empty()) output.Line("Id:      " + summary.id());
  if (const std::string needs = NeedsLine(summary.needs()); !needs.empty()) {
    output.Line("Needs:   " + needs);
  }
  if (!summary.needs().libraries().empty()) {
    output.Line("Links:   " + absl::StrJoin(summary.needs().libraries(), " "));
  }
  for (const v1::Library& library : summary.libraries()) {
    PrintLibrary(library, output);
  }
  if (summary.os().empty()) {
    output.Line();
    output.Line("A host's own library must hold code for the arch too.");
    if (summary.needs().rocm_version().empty()) {
      output.Line(
          "To upload it, say which release it is for with --rocm VERSION.");
    }
  }
}

absl::StatusOr<ExitCode> Inspect(Flags& flags, Output& output) {
  artifact::IngestOptions options;
  client::ServerSettings network;
  ArchiveFlags archives(flags);
  AddIngestFlags(flags, options);
  AddNetworkFlags(flags, network);
  RETURN_IF_ERROR(flags.Parse());
  ASSIGN_OR_RETURN(const auto sources, archives.Obtain(network));
  artifact::DiscardingSink nowhere;
  ASSIGN_OR_RETURN(const artifact::Ingested found,
                   IngestWithMeter("Reading", sources, options, nowhere));
  const v1::ArtifactSummary& summary = found.summary;
  output.Answer(summary);
  if (!summary.libraries().empty()) PrintSummary(summary, output);
  const std::vector<std::string> problems = ProblemLines(summary);
  if (!problems.empty()) output.Line();
  for (const std::string& line : problems) output.Line(line);
  NoteOmissions(summary);
  const absl::Status sound = artifact::CheckNoFatalProblem(summary);
  RETURN_IF_ERROR(sources.size() == 1 ? Annotate(sound, sources[0].name)
                                      : sound);
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"inspect", "Show what an archive holds, and what is wrong with it",
     Inspect}};

}  // namespace
}  // namespace gfxdepot::cli
