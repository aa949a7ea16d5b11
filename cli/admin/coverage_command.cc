// coverage and targets: what the fleet has, and what to build for it.

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/digest.h"
#include "base/text.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "proto/coverage.pb.h"
#include "proto/hosts.pb.h"

namespace gfxdepot::cli {
namespace {

// "substitute gfx1030 6.4.4 (11 proven, 1 failed)", or with hosts on their way
// "native 6.3.3 (12 proven, 12 waiting for 6.4.4)".
std::string CellText(const v1::CoverageCell& cell) {
  std::string text = InWords(cell.fit());
  if (cell.fit() == v1::FIT_SUBSTITUTE) text += " " + cell.code_target();
  std::string version = cell.version();
  if (!cell.installed().empty()) {
    version = absl::StrJoin(
        cell.installed(), "/",
        [](std::string* out, const auto& one) { out->append(one.version()); });
  }
  if (cell.fit() != v1::FIT_NONE) text += " " + version;
  const std::string waiting =
      version == cell.version() || cell.version().empty()
          ? " waiting"
          : " waiting for " + cell.version();
  std::vector<std::string> counts;
  for (const auto& [hosts, word] :
       {std::pair(cell.proven_hosts(), " proven"),
        std::pair(cell.failed_hosts(), " failed"),
        std::pair(cell.broken_hosts(), " broken"),
        std::pair(cell.blocked_hosts(), " blocked"),
        std::pair(cell.uncovered_hosts(), " uncovered"),
        std::pair(cell.waiting_hosts(), waiting.c_str())}) {
    if (hosts > 0) counts.push_back(absl::StrCat(hosts, word));
  }
  if (counts.empty()) return text;
  return absl::StrCat(text, " (", absl::StrJoin(counts, ", "), ")");
}

Table Matrix(const v1::CoverageReport& report, bool all) {
  Table table = {{"ARCH", "FAMILY", "HOSTS"}};
  table[0].insert(table[0].end(), report.libraries().begin(),
                  report.libraries().end());
  for (const v1::CoverageRow& row : report.rows()) {
    if (row.hosts() == 0 && !all) continue;
    table.push_back({row.processor(), OrDash(row.family()),
                     row.hosts() == 0 ? "-" : absl::StrCat(row.hosts())});
    for (const v1::CoverageCell& cell : row.cells()) {
      table.back().push_back(CellText(cell));
    }
  }
  return table;
}

Table CellRows(const v1::CoverageReport& report) {
  Table table = {{"processor", "family", "library", "fit", "code_target",
                  "version", "artifact_id", "hosts", "uncovered_hosts",
                  "proven_hosts", "failed_hosts", "reason", "broken_hosts",
                  "blocked_hosts", "waiting_hosts", "installed"}};
  for (const v1::CoverageRow& row : report.rows()) {
    for (const v1::CoverageCell& cell : row.cells()) {
      table.push_back(
          {row.processor(), row.family(), cell.library(), InWords(cell.fit()),
           cell.code_target(), cell.version(), cell.artifact_id(),
           absl::StrCat(cell.hosts()), absl::StrCat(cell.uncovered_hosts()),
           absl::StrCat(cell.proven_hosts()), absl::StrCat(cell.failed_hosts()),
           cell.reason(), absl::StrCat(cell.broken_hosts()),
           absl::StrCat(cell.blocked_hosts()),
           absl::StrCat(cell.waiting_hosts()),
           absl::StrJoin(
               cell.installed(), " ", [](std::string* out, const auto& one) {
                 absl::StrAppend(out, one.version(), "=", one.hosts());
               })});
    }
  }
  return table;
}

Table GapRows(const v1::CoverageReport& report) {
  Table table = {{"host", "name", "processors", "reason"}};
  for (const v1::CoverageGap& gap : report.gaps()) {
    for (const std::string& host : gap.host_names()) {
      table.push_back({host, gap.name(), absl::StrJoin(gap.processors(), " "),
                       gap.reason()});
    }
  }
  return table;
}

void PrintGaps(const v1::CoverageReport& report, const Output& output) {
  constexpr size_t kLineWidth = 80;
  for (const v1::CoverageGap& gap : report.gaps()) {
    output.Line(absl::StrCat(
        gap.name().empty() ? "Nothing" : "No " + gap.name(), " for ",
        Count(gap.hosts(), "host"), " with ",
        gap.processors().empty() ? "no known GPU"
                                 : absl::StrJoin(gap.processors(), " and "),
        ": ", gap.reason()));
    std::string line;
    for (const std::string& host : gap.host_names()) {
      if (!line.empty() && line.size() + host.size() + 2 > kLineWidth) {
        output.Line(std::exchange(line, ""));
      }
      absl::StrAppend(&line, "  ", host);
    }
    output.Line(line);
    output.Line();
  }
}

void PrintReasons(const v1::CoverageReport& report, const Output& output) {
  Table table = {{"LIBRARY", "WHY"}};
  for (const v1::CoverageRow& row : report.rows()) {
    for (const v1::CoverageCell& cell : row.cells()) {
      if (!cell.reason().empty()) {
        table.push_back({cell.library(), cell.reason()});
      }
      if (cell.broken_hosts() > 0 && cell.broken_reason() != cell.reason()) {
        table.push_back({cell.library(), cell.broken_reason()});
      }
    }
  }
  PrintSection(table, output);
}

// The report names only some of the hosts of a large gap.
absl::Status NameAllHosts(client::Connection& server, v1::CoverageGap& gap) {
  if (gap.host_names_size() >= gap.hosts()) return absl::OkStatus();
  v1::ListHostsRequest request;
  request.add_cohort_ids(gap.cohort_id());
  ASSIGN_OR_RETURN(const auto list,
                   server.List<v1::ListHostsResponse>(request));
  gap.clear_host_names();
  for (const v1::Host& host : list.hosts()) gap.add_host_names(host.name());
  return absl::OkStatus();
}

void Print(const v1::CoverageReport& report,
           const v1::GetCoverageRequest& request, bool gaps, bool all,
           const Output& output) {
  if (gaps) {
    PrintGaps(report, output);
  } else if (report.libraries().empty()) {
    output.Line(absl::StrCat("No library of ", request.channel(),
                             " matches; `gfxdepot upload` publishes one."));
  } else {
    // A filter by processor asks for those rows.
    all |= !request.filter().processor().empty() ||
           !request.filter().family().empty();
    const Table matrix = Matrix(report, all);
    if (matrix.size() > 1) output.Print(matrix);
    if (!all) {
      output.Line("--all shows what archs with no live host would get.");
    }
    if (!request.filter().processor().empty()) PrintReasons(report, output);
    output.Line();
  }
  std::string total = absl::StrCat(Count(report.hosts(), "live host"), " in ",
                                   request.channel());
  if (report.gap_hosts() > 0) {
    absl::StrAppend(&total, ", ", report.gap_hosts(), " with a gap",
                    gaps ? "" : "; --gaps says which, and why");
  } else if (report.hosts() > 0) {
    total += ", none with a gap";
  }
  output.Line(total + ".");
}

absl::StatusOr<ExitCode> Coverage(Flags& flags, Output& output) {
  v1::GetCoverageRequest request;
  bool gaps = false;
  bool fail_on_gap = false;
  bool csv = false;
  bool all = false;
  v1::CoverageFilter& filter = *request.mutable_filter();
  request.set_channel("stable");
  flags.Add("--channel", request.mutable_channel(),
            "The channel, with the hosts that follow it", "NAME");
  flags.Add("--library", filter.mutable_library(), "Only this library", "NAME");
  flags.AddChoice("--os", filter.mutable_os(), "Only this system",
                  {"linux", "windows"});
  flags.Add("--rocm", filter.mutable_rocm_version(),
            "Only this ROCm version: 6 or 6.4", "VERSION");
  flags.Add("--family", filter.mutable_family(),
            "Only this family, such as RDNA3", "NAME");
  flags.Add("--arch", filter.mutable_processor(),
            "Only this arch, with the reasons", "ARCH");
  flags.Add("--all", &all, "Show also the archs that no live host has");
  flags.Add("--gaps", &gaps, "List the hosts that nothing serves, and why");
  flags.Add("--fail-on-gap", &fail_on_gap,
            "Exit with 3 if there is such a host");
  flags.Add("--csv", &csv, "Print CSV");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  request.set_names_per_gap(gaps ? 1000 : 10);
  ASSIGN_OR_RETURN(auto report, server->Call<v1::CoverageReport>(request));
  for (v1::CoverageGap& gap : *report.mutable_gaps()) {
    if (gaps) RETURN_IF_ERROR(NameAllHosts(*server, gap));
  }
  output.Answer(report);
  if (csv) {
    output.PrintCsv(gaps ? GapRows(report) : CellRows(report));
  } else {
    Print(report, request, gaps, all, output);
  }
  return fail_on_gap && report.gap_hosts() > 0 ? ExitCode::kNothingFits
                                               : ExitCode::kDone;
}

absl::StatusOr<ExitCode> Targets(Flags& flags, Output& output) {
  v1::GetBuildTargetsRequest request;
  std::string strategy_name = "native";
  bool plain = false;
  flags.Add("--channel", request.mutable_channel(),
            "Only the hosts that follow this channel", "NAME");
  flags.AddChoice("--strategy", &strategy_name,
                  "What may stand in for an arch's own code: "
                  "nothing, generic code, or a safe substitute",
                  {"native", "generic", "substitute"});
  flags.Add("--plain", &plain, "Print the list alone, for a script");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  v1::TargetStrategy strategy{};
  v1::TargetStrategy_Parse(
      "TARGET_STRATEGY_" + absl::AsciiStrToUpper(strategy_name), &strategy);
  request.set_strategy(strategy);
  ASSIGN_OR_RETURN(const auto list, server->Call<v1::TargetList>(request));
  output.Answer(list);
  if (list.targets().empty()) {
    Output::Note("No live host has a known GPU, so there is no list.");
    return ExitCode::kNothingFits;
  }
  if (plain) {
    output.Line(list.cmake_list());
    return ExitCode::kDone;
  }
  Table table = {{"TARGET", "HOSTS", "SERVES"}};
  for (const v1::TargetList::Entry& target : list.targets()) {
    table.push_back({target.id(), absl::StrCat(target.hosts()),
                     absl::StrJoin(target.processors(), " ")});
  }
  output.Print(table);
  output.Line();
  output.Line(absl::StrCat("-DAMDGPU_TARGETS=\"", list.cmake_list(), "\""));
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"coverage", "Show archs against libraries, with the hosts that have them",
     Coverage},
    {"targets", "Print the smallest list of targets that covers the fleet",
     Targets}};

}  // namespace
}  // namespace gfxdepot::cli
