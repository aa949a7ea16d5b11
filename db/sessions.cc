#include "db/sessions.h"

#include "base/status.h"

namespace gfxdepot::db {

absl::Status EndSession(Sql& sql, const std::string& id, absl::Time expiry,
                        absl::Time now) {
  // A replica whose clock is behind takes the cookie for longer.
  constexpr absl::Duration kMargin = absl::Hours(24);
  RETURN_IF_ERROR(
      sql.Run("DELETE FROM ended_sessions WHERE expire_time < $1 OR id = $2",
              {absl::ToUnixSeconds(now - kMargin), id}));
  return sql.Run("INSERT INTO ended_sessions VALUES ($1, $2)",
                 {id, absl::ToUnixSeconds(expiry)});
}

absl::StatusOr<bool> HasSessionEnded(Sql& sql, const std::string& id) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query("SELECT 1 FROM ended_sessions WHERE id = $1", {id}));
  return !rows.empty();
}

}  // namespace gfxdepot::db
