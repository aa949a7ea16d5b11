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

class Identify : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.push_back({"text", &words_,
                     "A product name, codename, PCI id or arch, such as "
                     "\"RX 6700 XT\"; - reads a report from standard input"});
    flags.push_back({"--file", &file_,
                     "Saved output of rocminfo, hipInfo, amd-smi, lspci and "
                     "the like; - is standard input",
                     "REPORT"});
    server_.Declare(flags);
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    if (words_.empty() == file_.empty()) {
      return absl::InvalidArgumentError(
          "give either a GPU's name or --file REPORT; `gfxdepot probe` looks "
          "at this machine");
    }
    std::optional<gpu::Tables> extended;
    if (server_.Configured()) {
      absl::StatusOr<gpu::Tables> tables = ServerTables();
      if (tables.ok()) {
        extended = *std::move(tables);
      } else {
        Output::Note(absl::StrCat("using the built-in tables alone: ",
                                  tables.status().message()));
      }
    }
    ASSIGN_OR_RETURN(const v1::DeviceList list,
                     Read(extended ? *extended : gpu::Tables::Builtin()));
    output.Answer(list);
    Print(list, output);
    const bool identified = std::ranges::any_of(
        list.devices(),
        [](const auto& gpu) { return !gpu.processor().empty(); });
    return identified ? ExitCode::kDone : ExitCode::kNothingFits;
  }

 private:
  absl::StatusOr<gpu::Tables> ServerTables() const {
    ASSIGN_OR_RETURN(client::ConnectionOptions options, server_.Options());
    client::Connection server(std::move(options));
    ASSIGN_OR_RETURN(const auto rules,
                     server.Call<v1::GpuRules>(v1::GetRulesRequest()));
    return gpu::Tables::With(rules);
  }

  absl::StatusOr<v1::DeviceList> Read(const gpu::Tables& tables) const {
    const std::string text = absl::StrJoin(words_, " ");
    if (file_.empty() && text != "-") return gpu::IdentifyName(text, tables);
    ASSIGN_OR_RETURN(const std::string report,
                     file_.empty() || file_ == "-"
                         ? ReadStandardInput(gpu::kMaxReportSize)
                         : ReadFile(file_, gpu::kMaxReportSize));
    return gpu::IdentifyReport(report, tables);
  }

  std::vector<std::string> words_;
  std::string file_;
  ServerFlags server_;
};

const Registration<Identify> kRegistration(
    "identify", "Tell the arch of a GPU from its name, PCI id or a report");

}  // namespace
}  // namespace gfxdepot::cli
