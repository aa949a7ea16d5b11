#ifndef GFXDEPOT_SERVER_CORE_AUDIT_H_
#define GFXDEPOT_SERVER_CORE_AUDIT_H_

#include "proto/admin.pb.h"
#include "server/core/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::ListAuditEventsResponse> ListAuditEvents(
    const Call& call, const v1::ListAuditEventsRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_CORE_AUDIT_H_
