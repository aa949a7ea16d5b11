#include "db/fences.h"

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "db/counters.h"

namespace gfxdepot::db {

absl::Status RaiseFences(Sql& sql, absl::Span<const std::string> names) {
  if (names.empty()) return absl::OkStatus();
  std::string rows;
  for (size_t i = 1; i <= names.size(); ++i) {
    absl::StrAppend(&rows, i == 1 ? "" : ", ", "($", i, ", 1)");
  }
  RETURN_IF_ERROR(
      sql.Run(absl::StrCat("INSERT INTO fences VALUES ", rows,
                           " ON CONFLICT (name) DO UPDATE SET deleters = "
                           "fences.deleters + 1"),
              std::vector<Value>(names.begin(), names.end())));
  return Advance(sql, Counter::kFences).status();
}

absl::Status LiftFences(Sql& sql, absl::Span<const std::string> names) {
  if (names.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(sql.Run(
      absl::StrCat("UPDATE fences SET deleters = deleters - 1 WHERE name IN (",
                   Placeholders(names.size()), ")"),
      std::vector<Value>(names.begin(), names.end())));
  RETURN_IF_ERROR(sql.Run("DELETE FROM fences WHERE deleters = 0"));
  return Advance(sql, Counter::kFences).status();
}

absl::StatusOr<std::vector<std::string>> LoadFences(Sql& sql) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT name FROM fences", {}));
  std::vector<std::string> names;
  for (const Row& row : rows) names.push_back(row.Text(0));
  return names;
}

}  // namespace gfxdepot::db
