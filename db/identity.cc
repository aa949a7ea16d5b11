#include "db/identity.h"

#include "base/digest.h"
#include "base/status.h"

namespace gfxdepot::db {

absl::StatusOr<Identity> EnsureIdentity(Sql& sql) {
  RETURN_IF_ERROR(
      sql.Run("INSERT INTO identity VALUES (1, $1, 0) ON CONFLICT DO NOTHING",
              {RandomHex(16)}));
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT id, has_store FROM identity", {}));
  return Identity{rows[0].Text(0), rows[0].Int(1) != 0};
}

absl::Status NoteStore(Sql& sql) {
  return sql.Run("UPDATE identity SET has_store = 1");
}

}  // namespace gfxdepot::db
