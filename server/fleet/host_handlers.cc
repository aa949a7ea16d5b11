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
#include "server/access/identity.h"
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

void AddRoot(const v1::Host& root, v1::Host& host) {
  *host.add_further_roots() = root;
  if (root.last_seen_time().seconds() > host.last_seen_time().seconds()) {
    *host.mutable_last_seen_time() = root.last_seen_time();
  }
  // A root that has fallen silent says nothing beside one that has not.
  if (host.live() && !root.live()) return;
  const bool alone = root.live() && !host.live();
  if (alone || policy::WorseState(host.state(), root.state()) != host.state()) {
    host.set_state(root.state());
    host.set_reason(root.reason());
  }
  host.set_live(root.live());
}

// For a name that is known, if only by its switches.
absl::StatusOr<v1::Host> LoadKnown(db::Sql& sql, const std::string& name,
                                   Stocks& stocks) {
  ASSIGN_OR_RETURN(const auto rows, db::RootsOf(sql, name));
  v1::Host host;
  host.set_name(name);
  host.set_forgotten(true);
  for (const db::HostRow& row : rows) {
    ASSIGN_OR_RETURN(v1::Host root, db::LoadHost(sql, row.name));
    SetState(stocks, root);
    if (host.forgotten()) {
      host = std::move(root);
    } else {
      AddRoot(root, host);
    }
  }
  return host;
}

// What a list has of a root.
void Abridge(HostSelection& selection, v1::Host& root, v1::Host& host) {
  root.mutable_report()->clear_results();
  root.mutable_report()->clear_switches();
  if (host.reason().empty()) {
    host.set_reason(selection.gap_reasons[root.cohort_id()]);
  }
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
  ASSIGN_OR_RETURN(const v1::Resolution due, forecast.Due());
  if (!response.has_resolution()) *response.mutable_resolution() = due;
  const policy::Gating gating = forecast.Gates();
  for (const policy::Gate& gate : forecast.Awaited(due)) {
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
                           const v1::Token& root) {
  const std::string& name = root.host();
  ASSIGN_OR_RETURN(const auto records, db::RecordsOfHost(sql, name));
  for (const v1::RolloutHost& record : records) {
    if (IsFurtherRoot(root) && !IsAbout(record, root)) continue;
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

// The credentials that the request ends.
absl::StatusOr<std::vector<v1::Token>> RootsToForget(
    db::Sql& sql, const v1::ForgetHostRequest& request) {
  ASSIGN_OR_RETURN(auto roots, db::CredentialsOf(sql, request.name()));
  if (roots.empty()) {
    return WithReason(absl::NotFoundError(
                          absl::StrCat("no host is enrolled as \"",
                                       request.name(), "\"; see `host list`")),
                      "NO_SUCH_HOST");
  }
  if (request.root().empty()) return roots;
  std::erase_if(roots, [&](const v1::Token& root) {
    return !IsFurtherRoot(root) || root.machine().root() != request.root();
  });
  if (!roots.empty()) return roots;
  return absl::NotFoundError(
      absl::StrCat(request.name(),
                   " has no further root at that path; see `host show`. "
                   "Its first root goes only with the whole host"));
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
          // One root may be in the wanted state, and another in a worse.
          if (!host.further_roots().empty() && request.channel().empty() &&
              request.state() != v1::Host::STATE_UNSPECIFIED &&
              request.state() != host.state()) {
            response.mutable_hosts()->RemoveLast();
            continue;
          }
          Abridge(selection, host, host);
          for (v1::Host& root : *host.mutable_further_roots()) {
            Abridge(selection, root, host);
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
  std::vector<v1::CohortTraits> roots;
  RETURN_IF_ERROR(
      call.backend.catalog().Read([&](db::Sql& sql) -> absl::Status {
        ASSIGN_OR_RETURN(const auto switches, db::LoadSwitches(sql, name));
        response.mutable_switches()->Assign(switches.begin(), switches.end());
        ASSIGN_OR_RETURN(*response.mutable_host(),
                         LoadKnown(sql, name, stocks));
        if (response.host().forgotten()) {
          return switches.empty() ? db::LoadHost(sql, name).status()
                                  : absl::OkStatus();
        }
        ASSIGN_OR_RETURN(const auto history, db::LoadHistory(sql, name));
        response.mutable_history()->Assign(history.begin(), history.end());
        ASSIGN_OR_RETURN(const auto rows, db::RootsOf(sql, name));
        for (const db::HostRow& row : rows) {
          ASSIGN_OR_RETURN(roots.emplace_back(),
                           db::LoadTraits(sql, row.cohort_id));
        }
        return absl::OkStatus();
      }));
  for (const v1::CohortTraits& traits : roots) {
    RETURN_IF_ERROR(
        AddForecast(call, traits, stocks.Of(traits.channel()), response));
  }
  return response;
}

absl::StatusOr<v1::ForgetHostResponse> ForgetHost(
    const Call& call, const v1::ForgetHostRequest& request) {
  const std::string& name = request.name();
  RETURN_IF_ERROR(CheckIdentifier("host", name));
  RETURN_IF_ERROR(
      call.backend.catalog().Write([&](db::Sql& sql) -> absl::Status {
        ASSIGN_OR_RETURN(const auto roots, RootsToForget(sql, request));
        for (const v1::Token& root : roots) {
          RETURN_IF_ERROR(db::RemoveRoot(sql, root, call.backend.Now()));
          RETURN_IF_ERROR(LeaveRollouts(sql, call, root));
        }
        RETURN_IF_ERROR(db::RankRoots(sql, name));
        return db::Audit(sql,
                         {call.caller->name(), "forget", name, request.root()},
                         call.backend.Now());
      }));
  return v1::ForgetHostResponse();
}

}  // namespace gfxdepot::server
