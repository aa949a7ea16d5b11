// Deletes the blobs that nothing needs.

#ifndef GFXDEPOT_SERVER_UPKEEP_SWEEP_H_
#define GFXDEPOT_SERVER_UPKEEP_SWEEP_H_

#include "proto/admin.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// It never costs an artifact or an open upload a blob, whatever runs beside it,
// and however long it or the store stalls at any point:
//   1. An upload claims each digest in the catalog before it relies on it, and
//      is committed only while its claims stand.
//   2. A batch of names is fenced (server/backend/blobs.h) in a transaction
//      that has taken in every claim and artifact that is there by then.
//   3. The batch is deleted with no lock held.
//   4. A fence is lifted only if the store has surely done with that delete,
//      and still nothing needs the digest. Any other stays for good.
// A dry run takes the artifacts that `response` has retired for deleted.
absl::Status SweepStore(Backend& backend, bool dry_run,
                        v1::CollectGarbageResponse& response);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_UPKEEP_SWEEP_H_
