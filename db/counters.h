// Named numbers that only rise. One that was never advanced is 0.

#ifndef GFXDEPOT_DB_COUNTERS_H_
#define GFXDEPOT_DB_COUNTERS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {

enum class Counter {
  kSchemaVersion,
  // Orders artifacts, publications, claims and audit events.
  kSequence,
  // The table of that name has changed.
  kFences,
  // The rest are the fields of Versions.
  kListing,
  kTurns,
  kTokens,
  kCohorts,
};

// Tells a replica that what it has cached is out of date.
struct Versions {
  // Anything in the listing but turns and counts in rollouts.
  int64_t listing = 0;
  int64_t turns = 0;
  // A token was changed or removed.
  int64_t tokens = 0;
  // Hosts were moved to other cohorts, by no report of their own.
  int64_t cohorts = 0;

  friend bool operator==(const Versions&, const Versions&) = default;
};

absl::StatusOr<Versions> ReadVersions(Sql& sql);

absl::StatusOr<int64_t> ReadCounter(Sql& sql, Counter counter);

// Returns the new value.
absl::StatusOr<int64_t> Advance(Sql& sql, Counter counter);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_COUNTERS_H_
