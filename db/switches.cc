#include "db/switches.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "db/hosts.h"
#include "db/record.h"

namespace gfxdepot::db {
namespace {

// The end time of what a host runs now.
constexpr int64_t kNoEnd = std::numeric_limits<int64_t>::max();

// A host may report any text, and PostgreSQL takes no NUL.
std::string Column(const std::string& text) {
  return Printable(text.substr(0, 512));
}

}  // namespace

absl::Status AddSwitches(Sql& sql, const std::string& host,
                         absl::Span<const v1::Switch> switches) {
  if (switches.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const Rows last,
      sql.Query("SELECT sequence, start_time FROM switches WHERE host = $1 "
                "ORDER BY sequence DESC LIMIT 1",
                {host}));
  int64_t sequence = last.empty() ? 0 : last[0].Int(0);
  const int64_t earliest = last.empty() ? 0 : last[0].Int(1);
  for (v1::Switch one : switches) {
    const int64_t time = std::max(earliest, one.create_time().seconds());
    one.mutable_create_time()->set_seconds(time);
    if (sequence > 0) {
      RETURN_IF_ERROR(
          sql.Run("UPDATE switches SET end_time = $3 WHERE host = $1 AND "
                  "name = $2 AND end_time = $4",
                  {host, Column(one.name()), time, kNoEnd}));
    }
    // A switch to nothing has no time in which a host is found by it.
    const bool installs = !one.artifact_id().empty();
    RETURN_IF_ERROR(sql.Run(
        "INSERT INTO switches VALUES ($1, $2, $3, $4, $5, $6, $7)",
        {host, ++sequence, installs ? Column(one.name()) : "",
         Column(one.version()), time, installs ? kNoEnd : time, Encode(one)}));
  }
  if (sequence <= kKeptSwitches) return absl::OkStatus();
  return sql.Run(
      "DELETE FROM switches WHERE host = $1 AND sequence <= $2 AND "
      "end_time < $3",
      {host, sequence - kKeptSwitches, kNoEnd});
}

absl::Status EndSwitches(Sql& sql, const std::string& host, absl::Time time) {
  return sql.Run(
      "UPDATE switches SET end_time = $2 WHERE host = $1 AND end_time = $3",
      {host, absl::ToUnixSeconds(time), kNoEnd});
}

absl::Status DropOldSwitches(Sql& sql, absl::Time now) {
  return sql.Run("DELETE FROM switches WHERE end_time < $1",
                 {absl::ToUnixSeconds(now - kSwitchLifetime)});
}

absl::StatusOr<std::vector<v1::Switch>> LoadSwitches(Sql& sql,
                                                     const std::string& host) {
  return QueryRecords<v1::Switch>(
      sql,
      "SELECT record FROM switches WHERE host >= $1 AND host < $2 "
      "ORDER BY start_time DESC, host, sequence DESC",
      {host, EndOfKeys(host)});
}

}  // namespace gfxdepot::db
