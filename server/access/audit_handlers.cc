#include "server/access/audit_handlers.h"

#include "db/audit.h"
#include "server/backend/request.h"

namespace gfxdepot::server {

absl::StatusOr<v1::ListAuditEventsResponse> ListAuditEvents(
    const Call& call, const v1::ListAuditEventsRequest& request) {
  ASSIGN_OR_RETURN(const Page page, Page::Of(request));
  ASSIGN_OR_RETURN(auto events, call.backend.catalog().Read([&](db::Sql& sql) {
    return db::ListAuditEvents(sql, page.before(), page.limit());
  }));
  v1::ListAuditEventsResponse response;
  response.set_next_page_token(page.Trim(
      events, [](const auto& event) { return std::to_string(event.id()); }));
  response.mutable_events()->Assign(events.begin(), events.end());
  return response;
}

}  // namespace gfxdepot::server
