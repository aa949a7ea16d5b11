// The front page: halts, the matrix of processors against libraries, and gaps.

#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "db/hosts.h"
#include "gpu/tables.h"
#include "os/machine.h"
#include "server/fleet/fleet_handlers.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

constexpr int kNamesPerGap = 6;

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
  const bool troubled = cell.broken_hosts() + cell.blocked_hosts() > 0;
  std::string installed = cell.hosts() == 0 ? cell.version() : "";
  for (const v1::CoverageCell::Installed& one : cell.installed()) {
    absl::StrAppend(&installed, installed.empty() ? "" : ", ", one.version());
  }
  section.Set("LIBRARY", cell.library())
      .Set("TONE", covered && troubled ? "warn" : badge.tone)
      .Set("FIT", badge)
      .Set("INSTALLED", installed)
      .Set("VERSION", cell.version())
      .SetIf("WAITING", cell.waiting_hosts())
      .SetIf("BROKEN", cell.broken_hosts())
      .Set("OBSTACLE", Sentence(cell.broken_reason()))
      .SetIf("BLOCKED", cell.blocked_hosts())
      .Set("REASON", Sentence(cell.reason()))
      .Set("HOSTS", cell.hosts())
      .Set("PROVEN", cell.proven_hosts())
      .Show("SERVED", (covered || cell.proven_hosts() > 0) && cell.hosts() > 0)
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
        .SetProse("REASON", Sentence(gap.reason()))
        .Set("GROUP", gap.group())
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

// What an agent on another machine is to be told.
void ShowWayIn(const Visit& visit, Section body) {
  const Address& grpc = visit.site.grpc;
  const auto asked = Address::Parse(visit.request.host);
  const std::string host = !grpc.wildcard() ? grpc.host()
                           : asked.ok()     ? asked->host()
                                            : HostName();
  body.Set("SERVER", ShellWord(Address(host, grpc.port()).text()))
      .Show("LOOPBACK", grpc.loopback())
      .Show("TLS", visit.site.tls)
      .Show("PLAINTEXT", !visit.site.tls && !grpc.loopback());
}

// The hosts by state, the halts, and the steps that a new server lacks.
absl::Status ShowSummary(const Call& call, const std::string& channel,
                         Section body) {
  ASSIGN_OR_RETURN(auto hosts, HostsByState(call, channel));
  ASSIGN_OR_RETURN(
      const auto any,
      call.backend.catalog().Read(db::FindHostNames, db::HostFilter(), "", 1));
  const bool uploaded = !call.listing().artifacts.empty();
  body.Set("PROVEN_HOSTS", hosts[v1::Host::PROVEN])
      .SetIf("FAILING_HOSTS", hosts[v1::Host::FAILING])
      .Show("FIRST_RUN", !uploaded || any.empty())
      .Show("UPLOADED", uploaded)
      .Show("ENROLLED", !any.empty())
      .Show("STARTED", uploaded || !any.empty());
  // A halt in any channel needs someone.
  ASSIGN_OR_RETURN(const auto rollouts, AllRollouts(call, ""));
  for (const v1::Rollout& rollout : rollouts) ShowHalts(rollout, body);
  return absl::OkStatus();
}

}  // namespace

v1::GetCoverageRequest CoverageRequestOf(const Request& fields,
                                         std::string channel) {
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
      .SetIf("ASKED_LIBRARY", request.filter().library())
      .SetIf("ASKED_FAMILY", request.filter().family())
      .SetIf("ROCM", request.filter().rocm_version());
}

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
  v1::GetCoverageRequest request = CoverageRequestOf(visit.request, channel);
  request.set_names_per_gap(kNamesPerGap);
  const auto report = GetCoverage(visit.call, request);
  // The figures at the top are of the whole channel.
  ASSIGN_OR_RETURN(
      const auto whole,
      request.filter().ByteSizeLong() == 0
          ? report
          : GetCoverage(visit.call, CoverageRequestOf({}, channel)));

  const Page page("coverage", "Coverage", *visit.call.caller);
  const Section body = page.body();
  for (const std::string& name : channels) {
    body.Add("TAB").Set("NAME", name).Show("CURRENT", name == channel);
  }
  body.Set("LIVE_HOSTS", whole.hosts()).SetIf("GAP_HOSTS", whole.gap_hosts());
  ShowFilter(visit.call, request, body);
  if (report.ok()) {
    ShowMatrices(*report, body);
    ShowGaps(*report, body);
  }
  ShowWayIn(visit, body);
  RETURN_IF_ERROR(ShowSummary(visit.call, channel, body));
  RETURN_IF_ERROR(ShowTargets(visit.call, channel, body));
  return RenderWith(page, report.status());
}

}  // namespace gfxdepot::server::web
