// Copies one installation to another: a backup, a restore, or a move to other
// engines. The source's server may be running.
//   1. Claim everything, so that no collection deletes a blob meanwhile.
//   2. Copy each blob that an artifact needs, unless the target has it intact,
//      and read it back. So a second run goes on where the first one stopped.
//   3. From one snapshot of the catalog, copy the blobs of any newer artifacts
//      and then, in one transaction, the rows.

#ifndef GFXDEPOT_SERVER_UPKEEP_COPY_H_
#define GFXDEPOT_SERVER_UPKEEP_COPY_H_

#include "proto/upkeep.pb.h"
#include "server/upkeep/installation.h"

namespace gfxdepot::server {

// kFailedPrecondition, with nothing changed, unless the target is empty or an
// earlier copy of the source that has no history of its own. An artifact
// that the source cannot give whole is named in the report; its rows and its
// sound blobs are copied, so that another upload heals it there too.
absl::StatusOr<v1::CopyReport> CopyInstallation(const Installation& from,
                                                const Installation& to);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_UPKEEP_COPY_H_
