// The catalog as a whole: its tables, as numbered migrations, and its identity.

#ifndef GFXDEPOT_DB_SCHEMA_H_
#define GFXDEPOT_DB_SCHEMA_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "db/sql/database.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {

// Opens the catalog at an SQLite path or a postgresql:// URL, and creates or
// migrates it. Safe when several processes do so at once. A catalog from a
// newer release is left untouched, with kFailedPrecondition.
absl::StatusOr<std::unique_ptr<Database>> OpenCatalog(
    const std::string& location, Limits limits = {});

// Replaces all rows of `to` with those of `from`, uploads in progress and
// fences aside, and reads them back to compare. Both are in transactions.
absl::Status CopyCatalog(Sql& from, Sql& to);

// The random name by which a store knows its catalog. A copy keeps it.
struct Identity {
  std::string id;
  // Some store has been marked with it.
  bool has_store = false;
};

// Makes one up if the catalog has none, so it needs a write transaction.
absl::StatusOr<Identity> EnsureIdentity(Sql& sql);

absl::Status NoteStore(Sql& sql);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_SCHEMA_H_
