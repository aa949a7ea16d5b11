// The dashboard's sessions that were ended before their cookies expire.

#ifndef GFXDEPOT_DB_SESSIONS_H_
#define GFXDEPOT_DB_SESSIONS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {

// Also forgets those that have long expired.
absl::Status EndSession(Sql& sql, const std::string& id, absl::Time expiry,
                        absl::Time now);

absl::StatusOr<bool> HasSessionEnded(Sql& sql, const std::string& id);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_SESSIONS_H_
