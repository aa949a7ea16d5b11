// The part of the migration to format 3 that SQL cannot do.

#ifndef GFXDEPOT_DB_REDERIVE_H_
#define GFXDEPOT_DB_REDERIVE_H_

#include "absl/status/status.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {

// Works out from each host's last report its cohort, its first switches and its
// records in rollouts. A rollout keeps its pause, its halts, its turns and its
// passed canaries, but is counted anew.
absl::Status RederiveFromReports(Sql& sql);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_REDERIVE_H_
