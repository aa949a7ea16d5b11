#include "base/status.h"
#include "db/hosts.h"
#include "gpu/tables.h"
#include "policy/fleet.h"
#include "server/backend/request.h"
#include "server/fleet/fleet_handlers.h"

namespace gfxdepot::server {
namespace {

constexpr int kMaxNamesPerGap = 1000;

absl::Status NameHosts(db::Sql& sql, int count, v1::CoverageGap& gap) {
  db::HostFilter filter;
  filter.cohort_ids = {{gap.cohort_id()}};
  filter.live = true;
  ASSIGN_OR_RETURN(const auto names, db::FindHostNames(sql, filter, "", count));
  gap.mutable_host_names()->Assign(names.begin(), names.end());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::map<v1::Host::State, int64_t>> HostsByState(
    const Call& call, const std::string& channel) {
  ASSIGN_OR_RETURN(const auto cohorts,
                   call.backend.catalog().Read(db::LoadCohorts, channel));
  const policy::Stock stock = policy::ChannelStock(call.listing(), channel);
  std::map<v1::Host::State, int64_t> hosts = {{v1::Host::PROVEN, 0},
                                              {v1::Host::UNPROVEN, 0},
                                              {v1::Host::EMPTY, 0},
                                              {v1::Host::FAILING, 0}};
  for (const v1::Cohort& cohort : cohorts) {
    if (const auto state = policy::StateOf(cohort, stock)) {
      hosts[*state] += cohort.live_hosts();
    }
  }
  return hosts;
}

absl::StatusOr<v1::CoverageReport> GetCoverage(
    const Call& call, const v1::GetCoverageRequest& request) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(request.channel()));
  RETURN_IF_ERROR(CheckCount("names for each gap", request.names_per_gap(),
                             kMaxNamesPerGap));
  return call.backend.catalog().Read([&](db::Sql& sql)
                                         -> absl::StatusOr<v1::CoverageReport> {
    ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(sql, channel));
    // A mistyped channel must not pass a CI gate.
    if (cohorts.empty() && channel != "stable" &&
        !call.listing().channels.contains(channel)) {
      return WithReason(absl::NotFoundError("no channel is called \"" +
                                            channel + "\"; see `channel list`"),
                        "NO_SUCH_CHANNEL");
    }
    ASSIGN_OR_RETURN(v1::CoverageReport report,
                     policy::CoverageOf(
                         cohorts, policy::ChannelStock(call.listing(), channel),
                         request.filter()));
    if (request.names_per_gap() <= 0) return report;
    for (v1::CoverageGap& gap : *report.mutable_gaps()) {
      RETURN_IF_ERROR(NameHosts(sql, request.names_per_gap(), gap));
    }
    return report;
  });
}

absl::StatusOr<v1::TargetList> GetBuildTargets(
    const Call& call, const v1::GetBuildTargetsRequest& request) {
  RETURN_IF_ERROR(ChannelName(request.channel()).status());
  const auto tables = gpu::Tables::WithUsable(call.listing().rules);
  ASSIGN_OR_RETURN(const auto cohorts, call.backend.catalog().Read(
                                           db::LoadCohorts, request.channel()));
  return policy::TargetsFor(cohorts, request.strategy(), tables);
}

}  // namespace gfxdepot::server
