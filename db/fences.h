// The names in the store that a delete may still strike.

#ifndef GFXDEPOT_DB_FENCES_H_
#define GFXDEPOT_DB_FENCES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {

// A name stays fenced until it is lifted as often as it was raised. Both take
// a few hundred different names at most, and advance Counter::kFences.
absl::Status RaiseFences(Sql& sql, absl::Span<const std::string> names);
absl::Status LiftFences(Sql& sql, absl::Span<const std::string> names);

absl::StatusOr<std::vector<std::string>> LoadFences(Sql& sql);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_FENCES_H_
