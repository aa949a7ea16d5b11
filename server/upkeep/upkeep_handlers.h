// Handlers that go through the whole store.

#ifndef GFXDEPOT_SERVER_UPKEEP_UPKEEP_HANDLERS_H_
#define GFXDEPOT_SERVER_UPKEEP_UPKEEP_HANDLERS_H_

#include "proto/admin.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// Applies the retention rules, and then sweep.h.
absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
    const Call& call, const v1::CollectGarbageRequest& request);

// Reads each piece once, on all cores. It deletes only a piece that it has read
// twice and found wrong.
absl::StatusOr<v1::CheckStoreResponse> CheckStore(
    const Call& call, const v1::CheckStoreRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_UPKEEP_UPKEEP_HANDLERS_H_
