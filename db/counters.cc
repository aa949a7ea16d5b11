#include "db/counters.h"

#include <array>
#include <map>

#include "base/status.h"

namespace gfxdepot::db {
namespace {

std::string NameOf(Counter counter) {
  constexpr std::array kNames = {"schema_version", "sequence", "fences",
                                 "listing",        "turns",    "tokens",
                                 "cohorts"};
  return kNames[static_cast<size_t>(counter)];
}

}  // namespace

absl::StatusOr<Versions> ReadVersions(Sql& sql) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT name, value FROM counters", {}));
  std::map<std::string, int64_t> values;
  for (const Row& row : rows) values[row.Text(0)] = row.Int(1);
  return Versions{.listing = values[NameOf(Counter::kListing)],
                  .turns = values[NameOf(Counter::kTurns)],
                  .tokens = values[NameOf(Counter::kTokens)],
                  .cohorts = values[NameOf(Counter::kCohorts)]};
}

absl::StatusOr<int64_t> ReadCounter(Sql& sql, Counter counter) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT value FROM counters WHERE name = $1",
                             {NameOf(counter)}));
  return rows.empty() ? 0 : rows[0].Int(0);
}

absl::StatusOr<int64_t> Advance(Sql& sql, Counter counter) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query("INSERT INTO counters VALUES ($1, 1) ON CONFLICT (name) "
                "DO UPDATE SET value = counters.value + 1 RETURNING value",
                {NameOf(counter)}));
  return rows[0].Int(0);
}

}  // namespace gfxdepot::db
