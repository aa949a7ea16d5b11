#include "absl/strings/str_cat.h"
#include "db/audit.h"
#include "db/hosts.h"
#include "db/tokens.h"
#include "gpu/target.h"
#include "server/backend/request.h"
#include "server/fleet/fleet_handlers.h"

namespace gfxdepot::server {
namespace {

absl::StatusOr<db::HostFilter> FilterOf(const v1::ListHostsRequest& request,
                                        absl::Time now) {
  db::HostFilter filter;
  RETURN_IF_ERROR(CheckCount("labels", request.labels_size(), 32));
  for (const std::string& label : request.labels()) {
    RETURN_IF_ERROR(CheckLabel(label));
    filter.labels.push_back(label);
  }
  if (!request.processor().empty()) {
    ASSIGN_OR_RETURN(const auto target,
                     gpu::Target::Parse(request.processor()));
    filter.processor = target.processor().name();
  }
  if (!request.channel().empty()) {
    ASSIGN_OR_RETURN(filter.channel, ChannelName(request.channel()));
  }
  filter.state = request.state();
  if (request.seen_within_seconds() > 0) {
    filter.seen_since = now - absl::Seconds(request.seen_within_seconds());
  }
  if (request.silent_for_seconds() > 0) {
    filter.seen_before = now - absl::Seconds(request.silent_for_seconds());
  }
  RETURN_IF_ERROR(CheckCount("cohorts", request.cohort_ids_size(), kMaxBatch));
  for (const std::string& id : request.cohort_ids()) {
    RETURN_IF_ERROR(Digest::FromHex(id).status());
    filter.cohort_ids.push_back(id);
  }
  return filter;
}

}  // namespace

absl::StatusOr<v1::ListHostsResponse> ListHosts(
    const Call& call, const v1::ListHostsRequest& request) {
  ASSIGN_OR_RETURN(const ListPage page, ListPage::Of(request));
  ASSIGN_OR_RETURN(const auto filter, FilterOf(request, call.backend.Now()));
  return call.backend.catalog().Read(
      [&](db::Sql& sql) -> absl::StatusOr<v1::ListHostsResponse> {
        ASSIGN_OR_RETURN(
            auto names,
            db::FindHostNames(sql, filter, page.after(), page.limit()));
        v1::ListHostsResponse response;
        response.set_next_page_token(page.Trim(names, std::identity()));
        for (const std::string& name : names) {
          v1::Host& host = *response.add_hosts();
          ASSIGN_OR_RETURN(host, db::LoadHost(sql, name));
          host.mutable_report()->clear_results();
        }
        return response;
      });
}

absl::StatusOr<v1::GetHostResponse> GetHost(const Call& call,
                                            const v1::GetHostRequest& request) {
  RETURN_IF_ERROR(CheckIdentifier("host", request.name()));
  v1::GetHostResponse response;
  ASSIGN_OR_RETURN(
      const v1::CohortTraits traits,
      call.backend.catalog().Read(
          [&](db::Sql& sql) -> absl::StatusOr<v1::CohortTraits> {
            ASSIGN_OR_RETURN(*response.mutable_host(),
                             db::LoadHost(sql, request.name()));
            ASSIGN_OR_RETURN(const auto history,
                             db::LoadHistory(sql, request.name()));
            response.mutable_history()->Assign(history.begin(), history.end());
            return db::LoadTraits(sql, response.host().cohort_id());
          }));
  ASSIGN_OR_RETURN(
      *response.mutable_resolution(),
      policy::Foresee(traits, policy::CohortStock(call.listing(), traits)));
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
        // Its receipts must not outlive its row.
        RETURN_IF_ERROR(db::Advance(sql, db::Counter::kCohorts).status());
        return db::Audit(sql, {call.caller->name(), "forget", name},
                         call.backend.Now());
      }));
  return v1::ForgetHostResponse();
}

}  // namespace gfxdepot::server
