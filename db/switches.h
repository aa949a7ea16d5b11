// What each host has run, and when. It outlasts the host.

#ifndef GFXDEPOT_DB_SWITCHES_H_
#define GFXDEPOT_DB_SWITCHES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "db/sql/sql.h"
#include "proto/host_report.pb.h"

namespace gfxdepot::db {

// For each host, beside those to what it runs now.
inline constexpr int64_t kKeptSwitches = 1000;
// Collection drops those to builds that left service so long ago.
inline constexpr absl::Duration kSwitchLifetime = absl::Hours(24 * 730);

// Oldest first. Each ends the time of its name's earlier build.
absl::Status AddSwitches(Sql& sql, const std::string& host,
                         absl::Span<const v1::Switch> switches);

// Nothing is known of what the host runs from then on.
absl::Status EndSwitches(Sql& sql, const std::string& host, absl::Time time);

absl::Status DropOldSwitches(Sql& sql, absl::Time now);

// Of all the host's roots, newest first. The calls above take a root's key.
absl::StatusOr<std::vector<v1::Switch>> LoadSwitches(Sql& sql,
                                                     const std::string& host);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_SWITCHES_H_
