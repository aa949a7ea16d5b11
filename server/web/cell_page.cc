// The page behind a cell: what its hosts run, and what is due.

#include <algorithm>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "db/hosts.h"
#include "server/backend/request.h"
#include "server/fleet/fleet_handlers.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

constexpr int kNamesPerGroup = 60;

struct Group {
  const v1::CohortCoverage* like = nullptr;
  int64_t hosts = 0;
  db::HostFilter filter = {.live = true, .cohort_ids = std::set<std::string>()};
};

// The worst come first.
auto RankOf(const v1::CohortCoverage& one) {
  return std::tuple(!one.blocked(), !one.broken(), !one.failed(),
                    !one.uncovered(), one.proven(), !one.waiting(),
                    one.group());
}

Badge ProofOf(const v1::CohortCoverage& one) {
  if (one.blocked()) return {"bad", "✕", "blocked"};
  if (one.proven()) return BadgeOf(v1::Host::PROVEN);
  return one.failed_version() == one.installed_version()
             ? Badge{"bad", "✕", "failed"}
             : BadgeOf(v1::Host::UNPROVEN);
}

void ShowCounts(const v1::CoverageCell& cell, Section body) {
  for (const auto& [word, hosts] :
       {std::pair("proven", cell.proven_hosts()),
        std::pair("waiting", cell.waiting_hosts()),
        std::pair("failed", cell.failed_hosts()),
        std::pair("broken", cell.broken_hosts()),
        std::pair("blocked", cell.blocked_hosts()),
        std::pair("uncovered", cell.uncovered_hosts())}) {
    if (hosts > 0) body.Add("TALLY").Set("WORD", word).Set("NUMBER", hosts);
  }
}

absl::Status ShowGroups(const Call& call, const v1::CoverageCell& cell,
                        Section body) {
  std::map<decltype(RankOf({})), Group> groups;
  for (const v1::CohortCoverage& cohort : cell.cohorts()) {
    Group& group = groups[RankOf(cohort)];
    group.like = &cohort;
    group.hosts += cohort.hosts();
    if (group.filter.cohort_ids->size() < kNamesPerGroup) {
      group.filter.cohort_ids->insert(cohort.cohort_id());
    }
  }
  for (const auto& [rank, group] : groups) {
    ASSIGN_OR_RETURN(const auto names,
                     call.backend.catalog().Read(
                         db::FindHostNames, group.filter, "", kNamesPerGroup));
    const v1::CohortCoverage& like = *group.like;
    const Section card =
        body.Add("GROUP")
            .Set("KEY", like.group())
            .Set("COUNT", Count(group.hosts, "host"))
            .Set("FIT", like.broken() ? Badge{"bad", "✕", "broken"}
                                      : BadgeOf(like.fit().fit()))
            .Set("CODE", like.fit().code_target())
            .SetIf("ID", like.artifact_id())
            .Set("VERSION", like.version())
            .Show("WAITING", like.waiting())
            .SetProse("REASON", Sentence(like.fit().reason()))
            .SetIf("FAILED", like.failed_version())
            .AddEach("HOST", names)
            .SetIf("MORE", std::max<int64_t>(group.hosts - names.size(), 0));
    if (like.installed_artifact_id().empty()) {
      card.Show("EMPTY");
    } else {
      ShowBuild(call, like.installed_artifact_id(), like.installed_version(),
                card.Add("INSTALLED").Set("PROOF", ProofOf(like)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Response> CellPage(const Visit& visit) {
  ASSIGN_OR_RETURN(const auto channel,
                   ChannelName(visit.request.Field("channel")));
  v1::GetCoverageRequest request = CoverageRequestOf(visit.request, channel);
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
        .SetProse("REASON", Sentence(cell.reason()));
  }
  ShowCounts(cell, body);
  RETURN_IF_ERROR(ShowGroups(visit.call, cell, body));
  return page.Render();
}

}  // namespace gfxdepot::server::web
