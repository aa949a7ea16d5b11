// The random name by which a store knows its catalog. A copy keeps it.

#ifndef GFXDEPOT_DB_IDENTITY_H_
#define GFXDEPOT_DB_IDENTITY_H_

#include <string>

#include "db/sql/sql.h"

namespace gfxdepot::db {

struct Identity {
  std::string id;
  // Some store has been marked with it.
  bool has_store = false;
};

// Makes one up if the catalog has none, so it needs a write transaction.
absl::StatusOr<Identity> EnsureIdentity(Sql& sql);

absl::Status NoteStore(Sql& sql);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_IDENTITY_H_
