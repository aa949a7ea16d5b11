// Handlers of what admins add to the tables about GPUs.

#ifndef GFXDEPOT_SERVER_PUBLISH_RULE_HANDLERS_H_
#define GFXDEPOT_SERVER_PUBLISH_RULE_HANDLERS_H_

#include "proto/admin.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::GpuRules> GetRules(const Call& call,
                                      const v1::GetRulesRequest& request);

absl::StatusOr<v1::ChangeResponse> UpdateRules(
    const Call& call, const v1::UpdateRulesRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_RULE_HANDLERS_H_
