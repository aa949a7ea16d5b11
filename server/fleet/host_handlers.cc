#include <algorithm>

#include "absl/strings/str_cat.h"
#include "db/audit.h"
#include "db/hosts.h"
#include "db/rollout_hosts.h"
#include "db/switches.h"
#include "db/tokens.h"
#include "policy/channel/cohort.h"
#include "policy/condition.h"
#include "policy/resolve.h"
#include "server/backend/request.h"
#include "server/fleet/fleet_handlers.h"
#include "server/fleet/host_selection.h"
#include "server/fleet/ledger.h"

namespace gfxdepot::server {
namespace {

void SetState(Stocks& stocks, v1::Host& host) {
  const v1::CohortTraits traits = policy::TraitsOf(host.report());
  const policy::Condition condition(traits, stocks.Of(traits.channel()));
  host.set_state(condition.State());
  host.set_reason(condition.Explain(host.report()));
}

// For a name that is known, if only by its switches.
absl::StatusOr<v1::Host> LoadKnown(db::Sql& sql, const std::string& name,
                                   Stocks& stocks) {
  absl::StatusOr<v1::Host> host = db::LoadHost(sql, name);
  if (host.ok()) SetState(stocks, *host);
  if (!absl::IsNotFound(host.status())) return host;
  v1::Host forgotten;
  forgotten.set_name(name);
  forgotten.set_forgotten(true);
  return forgotten;
}

// Empty if the host need not wait for the build.
std::string WhyWaiting(const policy::Forecast& forecast,
                       const policy::Gating& gating, const v1::Rollout& rollout,
                       const std::string& host, bool validates) {
  const std::string& id = rollout.artifact_id();
  if (std::string why = forecast.WhyStopped(id); !why.empty()) return why;
  if (gating.closed.contains(id)) return "it has not passed its canary yet";
  const auto gate =
      std::ranges::find(gating.gates, id, &policy::Gate::artifact_id);
  if (gate == gating.gates.end()) return "";
  return policy::Admit(rollout, *gate, host, validates) ==
                 policy::Admission::kAdmitted
             ? "it has its turn, and has not reported yet"
             : "it waits for its turn";
}

absl::Status AddForecast(const Call& call, const v1::CohortTraits& traits,
                         const policy::Stock& stock,
                         v1::GetHostResponse& response) {
  const auto tables = policy::TablesFor(stock.rules);
  const policy::Forecast forecast(traits, stock, *tables);
  ASSIGN_OR_RETURN(*response.mutable_resolution(), forecast.Due());
  const policy::Gating gating = forecast.Gates();
  for (const policy::Gate& gate : forecast.Awaited(response.resolution())) {
    const v1::Rollout& rollout =
        call.snapshot->rollouts.at({traits.channel(), gate.artifact_id});
    const std::string why =
        WhyWaiting(forecast, gating, rollout, response.host().name(),
                   !traits.skips_validation());
    if (why.empty()) continue;
    v1::GetHostResponse::Wait& wait = *response.add_waits();
    wait.set_artifact_id(gate.artifact_id);
    wait.set_name(rollout.name());
    wait.set_version(rollout.version());
    wait.set_reason(why);
  }
  return absl::OkStatus();
}

// A rollout counts only the hosts that there are. Its halts stay.
absl::Status LeaveRollouts(db::Sql& sql, const Call& call,
                           const std::string& name) {
  ASSIGN_OR_RETURN(const auto records, db::RecordsOfHost(sql, name));
  for (const v1::RolloutHost& record : records) {
    ASSIGN_OR_RETURN(
        auto ledger,
        Ledger::Open(sql, record.channel(), record.artifact_id(),
                     TimingOf(call.backend, call.listing(), record.channel())));
    if (!ledger) continue;
    RETURN_IF_ERROR(
        ledger->Replace(record, db::NoRecord(ledger->rollout(), name)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ListHostsResponse> ListHosts(
    const Call& call, const v1::ListHostsRequest& request) {
  ASSIGN_OR_RETURN(const ListPage page, ListPage::Of(request));
  Stocks stocks(call.listing());
  return call.backend.catalog().Read(
      [&](db::Sql& sql) -> absl::StatusOr<v1::ListHostsResponse> {
        ASSIGN_OR_RETURN(auto selection,
                         SelectHosts(sql, call, request, stocks));
        ASSIGN_OR_RETURN(auto names,
                         db::FindHostNames(sql, selection.filter, page.after(),
                                           page.limit()));
        v1::ListHostsResponse response;
        response.set_next_page_token(page.Trim(names, std::identity()));
        for (const std::string& name : names) {
          v1::Host& host = *response.add_hosts();
          ASSIGN_OR_RETURN(host, LoadKnown(sql, name, stocks));
          if (host.forgotten()) continue;
          host.mutable_report()->clear_results();
          host.mutable_report()->clear_switches();
          if (host.reason().empty()) {
            host.set_reason(selection.gap_reasons[host.cohort_id()]);
          }
        }
        return response;
      });
}

absl::StatusOr<v1::GetHostResponse> GetHost(const Call& call,
                                            const v1::GetHostRequest& request) {
  const std::string& name = request.name();
  RETURN_IF_ERROR(CheckIdentifier("host", name));
  Stocks stocks(call.listing());
  v1::GetHostResponse response;
  v1::CohortTraits traits;
  RETURN_IF_ERROR(call.backend.catalog().Read([&](db::Sql& sql)
                                                  -> absl::Status {
    ASSIGN_OR_RETURN(const auto switches, db::LoadSwitches(sql, name));
    response.mutable_switches()->Assign(switches.begin(), switches.end());
    ASSIGN_OR_RETURN(*response.mutable_host(), LoadKnown(sql, name, stocks));
    if (response.host().forgotten()) {
      return switches.empty() ? db::LoadHost(sql, name).status()
                              : absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const auto history, db::LoadHistory(sql, name));
    response.mutable_history()->Assign(history.begin(), history.end());
    ASSIGN_OR_RETURN(traits, db::LoadTraits(sql, response.host().cohort_id()));
    return absl::OkStatus();
  }));
  if (response.host().forgotten()) return response;
  RETURN_IF_ERROR(
      AddForecast(call, traits, stocks.Of(traits.channel()), response));
  return response;
}

absl::StatusOr<v1::ForgetHostResponse> ForgetHost(
    const Call& call, const v1::ForgetHostRequest& request) {
  const std::string& name = request.name();
  RETURN_IF_ERROR(CheckIdentifier("host", name));
  RETURN_IF_ERROR(
      call.backend.catalog().Write([&](db::Sql& sql) -> absl::Status {
        ASSIGN_OR_RETURN(const auto credential, db::FindCredential(sql, name));
        if (!credential) {
          return WithReason(
              absl::NotFoundError(absl::StrCat("no host is enrolled as \"",
                                               name, "\"; see `host list`")),
              "NO_SUCH_HOST");
        }
        RETURN_IF_ERROR(db::RemoveToken(sql, *credential));
        ASSIGN_OR_RETURN(const auto row, db::FindHostRow(sql, name));
        if (row) RETURN_IF_ERROR(db::RemoveHost(sql, *row));
        RETURN_IF_ERROR(LeaveRollouts(sql, call, name));
        RETURN_IF_ERROR(db::EndSwitches(sql, name, call.backend.Now()));
        // Its receipts must not outlive its row.
        RETURN_IF_ERROR(db::Advance(sql, db::Counter::kCohorts).status());
        return db::Audit(sql, {call.caller->name(), "forget", name},
                         call.backend.Now());
      }));
  return v1::ForgetHostResponse();
}

}  // namespace gfxdepot::server
