// The matrix of processors against libraries, and the page behind each cell.

#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "db/hosts.h"
#include "gpu/tables.h"
#include "policy/channel/cohort.h"
#include "server/backend/request.h"
#include "server/fleet/fleet_handlers.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

constexpr int kNamesPerGap = 6;
constexpr int kNamesPerGroup = 300;

v1::GetCoverageRequest RequestOf(const Request& fields, std::string channel) {
  v1::GetCoverageRequest request;
  request.set_channel(std::move(channel));
  v1::CoverageFilter& filter = *request.mutable_filter();
  filter.set_library(fields.Field("library"));
  filter.set_os(fields.Field("os"));
  filter.set_rocm_version(fields.Field("rocm"));
  filter.set_family(fields.Field("family"));
  return request;
}

void KeepFilter(const v1::GetCoverageRequest& request, Section body) {
  body.Set("CHANNEL", request.channel())
      .SetIf("OS", request.filter().os())
      .SetIf("ROCM", request.filter().rocm_version());
}

void ShowFilter(const Call& call, const v1::GetCoverageRequest& request,
                Section body) {
  std::set<std::string> names;
  for (const auto& [id, artifact] : call.listing().artifacts) {
    names.insert(artifact.summary->name());
    for (const v1::Library& library : artifact.summary->libraries()) {
      if (!library.targets().empty()) names.insert(library.name());
    }
  }
  Options libraries = {{"", "All"}};
  for (const std::string& name : names) libraries.emplace_back(name, name);
  std::set<std::string> known;
  for (const auto& [processor, info] : gpu::Tables::Builtin().processors()) {
    if (!processor.generic()) known.insert(info.family);
  }
  Options families = {{"", "All"}};
  for (const std::string& name : known) families.emplace_back(name, name);
  const v1::CoverageFilter& filter = request.filter();
  KeepFilter(request, body);
  body.SetOptions("LIBRARIES", libraries, filter.library())
      .SetOptions("FAMILIES", families, filter.family())
      .SetOptions("SYSTEMS",
                  {{"", "All"}, {"linux", "Linux"}, {"windows", "Windows"}},
                  filter.os());
}

void ShowCell(const v1::CoverageCell& cell, Section section) {
  Badge badge = BadgeOf(cell.fit());
  const bool covered = cell.fit() != v1::FIT_NONE;
  // Nothing is wrong where no host wants the library.
  if (!covered && cell.hosts() == 0) badge = {"plain", "–", "none"};
  section.Set("LIBRARY", cell.library())
      .Set("TONE", badge.tone)
      .Set("FIT", badge)
      .Set("VERSION", cell.version())
      .Set("REASON", Sentence(cell.reason()))
      .Set("HOSTS", cell.hosts())
      .Set("PROVEN", cell.proven_hosts())
      .Show("SERVED", covered && cell.hosts() > 0)
      .SetIf("FAILED", cell.failed_hosts())
      .SetIf("UNCOVERED", cell.uncovered_hosts());
}

// The processors that hosts have are in the open; the others are folded away.
void ShowMatrices(const v1::CoverageReport& report, Section body) {
  if (report.libraries().empty()) return;
  for (const bool present : {true, false}) {
    std::optional<Section> matrix;
    for (const v1::CoverageRow& row : report.rows()) {
      if ((row.hosts() > 0) != present) continue;
      if (!matrix.has_value()) {
        matrix = body.Add("MATRIX")
                     .Show(present ? "PRESENT" : "ABSENT")
                     .Show("OPEN", present || report.hosts() == 0)
                     .AddEach("COLUMN", report.libraries());
      }
      const Section line =
          matrix->Add("ROW")
              .Set("PROCESSOR", row.processor())
              .Set("FAMILY", row.family())
              .SetIf("COUNT", present ? Count(row.hosts(), "host") : "");
      for (const auto& cell : row.cells()) ShowCell(cell, line.Add("CELL"));
    }
  }
}

// Cohorts that lack the same thing for the same reason are one line.
void ShowGaps(const v1::CoverageReport& report, Section body) {
  std::map<std::pair<std::string, std::string>, v1::CoverageGap> merged;
  for (const v1::CoverageGap& gap : report.gaps()) {
    v1::CoverageGap& line = merged[{gap.name(), gap.reason()}];
    const int64_t hosts = line.hosts() + gap.hosts();
    line.MergeFrom(gap);
    line.set_hosts(hosts);
  }
  for (const auto& [key, gap] : merged) {
    std::vector<std::string> names(gap.host_names().begin(),
                                   gap.host_names().end());
    std::ranges::sort(names);
    names.resize(std::min<size_t>(names.size(), kNamesPerGap));
    body.Add("GAP")
        .Set("NAME", gap.name().empty() ? "anything" : gap.name())
        .Set("REASON", Sentence(gap.reason()))
        .AddEach("PROCESSOR", std::set<std::string>(gap.processors().begin(),
                                                    gap.processors().end()))
        .AddEach("HOST", names)
        .SetIf("MORE", gap.hosts() - std::ssize(names));
  }
}

absl::Status ShowTargets(const Call& call, const std::string& channel,
                         Section body) {
  v1::GetBuildTargetsRequest request;
  request.set_channel(channel);
  for (const auto& [strategy, label] :
       {std::pair(v1::TARGET_STRATEGY_NATIVE, "Native code only"),
        std::pair(v1::TARGET_STRATEGY_GENERIC, "With generic targets"),
        std::pair(v1::TARGET_STRATEGY_SUBSTITUTE, "With safe substitutes")}) {
    request.set_strategy(strategy);
    ASSIGN_OR_RETURN(const auto list, GetBuildTargets(call, request));
    if (list.targets().empty()) continue;
    body.Add("STRATEGY")
        .Set("LABEL", label)
        .Set("COUNT", Count(list.targets_size(), "target"))
        .Set("LIST", list.cmake_list());
  }
  return absl::OkStatus();
}

// The hosts by state, and the steps that a new server lacks.
absl::Status ShowSummary(const Call& call, const std::string& channel,
                         Section body) {
  ASSIGN_OR_RETURN(const auto cohorts,
                   call.backend.catalog().Read(db::LoadCohorts, ""));
  std::map<v1::Host::State, int64_t> hosts;
  for (const v1::Cohort& cohort : cohorts) {
    if (cohort.traits().channel() != channel) continue;
    hosts[policy::StateOf(cohort.traits())] += cohort.live_hosts();
  }
  const bool uploaded = !call.listing().artifacts.empty();
  body.Set("PROVEN_HOSTS", hosts[v1::Host::PROVEN])
      .SetIf("FAILING_HOSTS", hosts[v1::Host::FAILING])
      .Show("FIRST_RUN", !uploaded || cohorts.empty())
      .Show("UPLOADED", uploaded)
      .Show("ENROLLED", !cohorts.empty())
      .Show("STARTED", uploaded || !cohorts.empty());
  return absl::OkStatus();
}

// What some hosts of a cell have in common, the worst first.
struct Standing {
  bool sound;
  bool covered;
  bool proven;
  v1::Fit fit;
  std::string code_target;
  std::string version;
  std::string artifact_id;
  std::string reason;

  friend auto operator<=>(const Standing&, const Standing&) = default;
};

Badge ProofOf(const Standing& standing) {
  if (!standing.sound) return {"bad", "✕", "a build failed validation"};
  return standing.proven ? BadgeOf(v1::Host::PROVEN)
                         : Badge{"plain", "○", "not proven"};
}

absl::Status ShowGroups(const Call& call, const v1::CoverageCell& cell,
                        Section body) {
  std::map<Standing, std::pair<int64_t, db::HostFilter>> groups;
  for (const v1::CohortCoverage& cohort : cell.cohorts()) {
    const v1::DeviceFit& fit = cohort.fit();
    auto& [hosts, filter] =
        groups[{!cohort.failed(), fit.fit() != v1::FIT_NONE, cohort.proven(),
                fit.fit(), fit.code_target(), cohort.version(),
                cohort.artifact_id(), fit.reason()}];
    hosts += cohort.hosts();
    if (filter.cohort_ids.size() < kNamesPerGroup) {
      filter.cohort_ids.push_back(cohort.cohort_id());
    }
  }
  for (const auto& [standing, group] : groups) {
    ASSIGN_OR_RETURN(const auto names,
                     call.backend.catalog().Read(
                         db::FindHostNames, group.second, "", kNamesPerGroup));
    body.Add("GROUP")
        .Set("COUNT", Count(group.first, "host"))
        .Set("FIT", BadgeOf(standing.fit))
        .Set("PROOF", ProofOf(standing))
        .Set("CODE", standing.code_target)
        .SetIf("ID", standing.artifact_id)
        .Set("VERSION", standing.version)
        .Set("REASON", Sentence(standing.reason))
        .AddEach("HOST", names)
        .SetIf("MORE", std::max<int64_t>(group.first - names.size(), 0));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::set<std::string>> ChannelsInUse(const Call& call) {
  ASSIGN_OR_RETURN(const auto cohorts,
                   call.backend.catalog().Read(db::LoadCohorts, ""));
  std::set<std::string> names;
  for (const auto& [name, channel] : call.listing().channels) {
    names.insert(name);
  }
  for (const v1::Cohort& cohort : cohorts) {
    names.insert(cohort.traits().channel());
  }
  if (names.empty()) names.insert("stable");
  return names;
}

absl::StatusOr<Response> CoveragePage(const Visit& visit) {
  ASSIGN_OR_RETURN(const auto channels, ChannelsInUse(visit.call));
  const std::string channel = visit.request.Field(
      "channel", channels.contains("stable") ? "stable" : *channels.begin());
  v1::GetCoverageRequest request = RequestOf(visit.request, channel);
  request.set_names_per_gap(kNamesPerGap);
  ASSIGN_OR_RETURN(const auto report, GetCoverage(visit.call, request));

  const Page page("coverage", "Coverage", *visit.call.caller);
  const Section body = page.body();
  for (const std::string& name : channels) {
    body.Add("TAB").Set("NAME", name).Show("CURRENT", name == channel);
  }
  // The figures at the top are of the whole channel.
  v1::GetCoverageRequest unfiltered;
  unfiltered.set_channel(channel);
  ASSIGN_OR_RETURN(const auto whole, request.filter().ByteSizeLong() == 0
                                         ? report
                                         : GetCoverage(visit.call, unfiltered));
  body.Set("LIVE_HOSTS", whole.hosts()).SetIf("GAP_HOSTS", whole.gap_hosts());
  ShowFilter(visit.call, request, body);
  ShowMatrices(report, body);
  ShowGaps(report, body);
  RETURN_IF_ERROR(ShowSummary(visit.call, channel, body));
  RETURN_IF_ERROR(ShowTargets(visit.call, channel, body));
  return page.Render();
}

absl::StatusOr<Response> CellPage(const Visit& visit) {
  ASSIGN_OR_RETURN(const auto channel,
                   ChannelName(visit.request.Field("channel")));
  v1::GetCoverageRequest request = RequestOf(visit.request, channel);
  const std::string& library = request.filter().library();
  request.mutable_filter()->set_processor(visit.request.Field("processor"));
  ASSIGN_OR_RETURN(const auto report, GetCoverage(visit.call, request));
  const auto column = std::ranges::find(report.libraries(), library);
  if (report.rows_size() != 1 || column == report.libraries().end()) {
    return absl::NotFoundError("the coverage matrix has no such cell");
  }
  const v1::CoverageRow& row = report.rows(0);
  const v1::CoverageCell& cell = row.cells(column - report.libraries().begin());

  const Page page("cell", absl::StrCat(library, " on ", row.processor()),
                  *visit.call.caller);
  const Section body = page.body();
  KeepFilter(request, body);
  body.Set("PROCESSOR", row.processor()).Set("FAMILY", row.family());
  if (cell.cohorts().empty()) {
    body.Add("IMAGINED")
        .Set("FIT", BadgeOf(cell.fit()))
        .Set("CODE", cell.code_target())
        .SetIf("ID", cell.artifact_id())
        .Set("VERSION", cell.version())
        .Set("REASON", Sentence(cell.reason()));
  }
  RETURN_IF_ERROR(ShowGroups(visit.call, cell, body));
  return page.Render();
}

}  // namespace gfxdepot::server::web
