#ifndef GFXDEPOT_SERVER_ACCESS_AUDIT_HANDLERS_H_
#define GFXDEPOT_SERVER_ACCESS_AUDIT_HANDLERS_H_

#include "proto/admin.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::ListAuditEventsResponse> ListAuditEvents(
    const Call& call, const v1::ListAuditEventsRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_ACCESS_AUDIT_HANDLERS_H_
