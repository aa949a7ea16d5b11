// Handlers that go through the whole store.

#ifndef GFXDEPOT_SERVER_UPKEEP_UPKEEP_HANDLERS_H_
#define GFXDEPOT_SERVER_UPKEEP_UPKEEP_HANDLERS_H_

#include "proto/admin.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// It never deletes a piece or a manifest that an artifact or an open upload
// needs, whatever runs beside it, on any replica:
//   1. An upload claims each digest in the catalog before it relies on it.
//   2. A claim stands until its upload is closed, and an upload is committed
//      only while it is open.
//   3. Blobs are deleted in small batches, each within a write transaction that
//      has first taken in every claim and artifact that is there by then.
absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
    const Call& call, const v1::CollectGarbageRequest& request);

// Reads each piece once, on all cores.
absl::StatusOr<v1::CheckStoreResponse> CheckStore(
    const Call& call, const v1::CheckStoreRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_UPKEEP_UPKEEP_HANDLERS_H_
