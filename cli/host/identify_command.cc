#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/server_flags.h"
#include "gpu/identify.h"
#include "os/file.h"
#include "proto/admin.pb.h"

namespace gfxdepot::cli {
namespace {

std::string ProcessorCell(const v1::Device& device) {
  if (!device.processor().empty()) return device.target();
  if (device.candidates().empty()) return "unknown";
  return absl::StrJoin(device.candidates(), " or ");
}

void Print(const v1::DeviceList& list, const Output& output) {
  Table table = {{"GPU", "ARCH", "FAMILY", "CAPABILITIES", "PCI ID", "NAME"}};
  std::vector<std::string> notes(list.notes().begin(), list.notes().end());
  for (const v1::Device& device : list.devices()) {
    const std::string number = absl::StrCat(table.size() - 1);
    table.push_back({number, ProcessorCell(device), device.family(),
                     absl::StrJoin(device.capabilities(), ","), device.pci_id(),
                     device.name()});
    for (const std::string& note : device.notes()) {
      notes.push_back(absl::StrCat("GPU ", number, ": ", note));
    }
  }
  if (!list.devices().empty()) output.Print(table);
  for (const std::string& note : notes) output.Line(note);
}

absl::StatusOr<gpu::Tables> ServerTables(const ServerFlags& flags) {
  ASSIGN_OR_RETURN(client::ConnectionOptions options, flags.Options());
  client::Connection server(std::move(options));
  ASSIGN_OR_RETURN(const auto rules,
                   server.Call<v1::GpuRules>(v1::GetRulesRequest()));
  return gpu::Tables::WithUsable(rules);
}

absl::StatusOr<std::string> TextOf(const std::string& argument,
                                   const std::string& file) {
  if (argument == "-" || file == "-") {
    return ReadStandardInput(gpu::kMaxReportSize);
  }
  if (file.empty()) return argument;
  return ReadFile(file, gpu::kMaxReportSize);
}

absl::StatusOr<ExitCode> Identify(Flags& flags, Output& output) {
  std::vector<std::string> words;
  std::string file;
  flags.Add("text", &words,
            "A product name, codename, PCI id or arch, such as "
            "\"RX 6700 XT\", or a pasted log or error; - reads standard input");
  flags.Add("--file", &file,
            "A program's log, or saved output of rocminfo, hipInfo, amd-smi, "
            "lspci and the like; - is standard input",
            "REPORT");
  ServerFlags server(flags);
  RETURN_IF_ERROR(flags.Parse());
  if (words.empty() == file.empty()) {
    return absl::InvalidArgumentError(
        "give either a GPU's name or --file REPORT; `gfxdepot probe` looks "
        "at this machine");
  }
  std::optional<gpu::Tables> extended;
  if (server.Configured()) {
    absl::StatusOr<gpu::Tables> tables = ServerTables(server);
    if (tables.ok()) {
      extended = *std::move(tables);
    } else {
      Output::Note(absl::StrCat("using the built-in tables alone: ",
                                tables.status().message()));
    }
  }
  ASSIGN_OR_RETURN(const std::string text,
                   TextOf(absl::StrJoin(words, " "), file));
  ASSIGN_OR_RETURN(
      const gpu::Reading reading,
      gpu::Identify(text, extended ? *extended : gpu::Tables::Builtin()));
  const v1::DeviceList& list = reading.list;
  if (file.empty() && list.devices().empty() &&
      File::OpenRegular(RealOrSame(words.front()))) {
    Output::Note("to read that file, put --file before its name");
  }
  output.Answer(list);
  Print(list, output);
  const bool identified = std::ranges::any_of(
      list.devices(), [](const auto& gpu) { return !gpu.processor().empty(); });
  return identified ? ExitCode::kDone : ExitCode::kNothingFits;
}

const Registration kCommands = {
    {"identify",
     "Tell the arch of a GPU from its name, PCI id, a report or a log",
     Identify}};

}  // namespace
}  // namespace gfxdepot::cli
