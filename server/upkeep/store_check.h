#ifndef GFXDEPOT_SERVER_UPKEEP_STORE_CHECK_H_
#define GFXDEPOT_SERVER_UPKEEP_STORE_CHECK_H_

#include "proto/admin.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// Reads each piece once, on all cores.
absl::StatusOr<v1::CheckStoreResponse> CheckStore(
    const Call& call, const v1::CheckStoreRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_UPKEEP_STORE_CHECK_H_
