#include "db/hosts.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "db/counters.h"
#include "db/record.h"
#include "db/switches.h"
#include "db/tokens.h"
#include "policy/channel/cohort.h"

namespace gfxdepot::db {
namespace {

HostRow RowOf(const Row& row) {
  return {row.Text(0), row.Text(1), row.Bytes(2), row.Int(3) != 0,
          absl::FromUnixSeconds(row.Int(4))};
}

constexpr char kSelectRows[] =
    "SELECT name, cohort_id, report_digest, live, seen_time FROM hosts WHERE ";

absl::Status JoinCohort(Sql& sql, const HostRow& host,
                        const v1::CohortTraits& traits) {
  return sql.Run(
      "INSERT INTO cohorts VALUES ($1, $2, 1, $3, $4) ON CONFLICT (id) "
      "DO UPDATE SET hosts = cohorts.hosts + 1, "
      "live_hosts = cohorts.live_hosts + $3",
      {host.cohort_id, traits.channel(), int64_t{host.live}, Encode(traits)});
}

absl::Status LeaveCohort(Sql& sql, const HostRow& host) {
  RETURN_IF_ERROR(
      sql.Run("UPDATE cohorts SET hosts = hosts - 1, "
              "live_hosts = live_hosts - $2 WHERE id = $1",
              {host.cohort_id, int64_t{host.live}}));
  return sql.Run("DELETE FROM cohorts WHERE id = $1 AND hosts = 0",
                 {host.cohort_id});
}

absl::Status SaveTags(Sql& sql, const std::string& name,
                      const v1::HostReport& before,
                      const v1::HostReport& after) {
  const std::set<std::string> tags = TagsOf(after);
  if (tags == TagsOf(before)) return absl::OkStatus();
  RETURN_IF_ERROR(sql.Run("DELETE FROM host_tags WHERE host = $1", {name}));
  for (const std::string& tag : tags) {
    RETURN_IF_ERROR(
        sql.Run("INSERT INTO host_tags VALUES ($1, $2)", {name, tag}));
  }
  return absl::OkStatus();
}

// Sets `live` on the hosts that match, and changes their cohorts' counts.
absl::Status FlipLiveness(Sql& sql, const std::string& condition,
                          absl::Time cutoff, bool live) {
  const int64_t time = absl::ToUnixSeconds(cutoff);
  ASSIGN_OR_RETURN(const Rows cohorts,
                   sql.Query("SELECT cohort_id, COUNT(*) FROM hosts WHERE " +
                                 condition + " GROUP BY cohort_id",
                             {time}));
  for (const Row& row : cohorts) {
    RETURN_IF_ERROR(
        sql.Run("UPDATE cohorts SET live_hosts = live_hosts + $2 WHERE id = $1",
                {row.Text(0), live ? row.Int(1) : -row.Int(1)}));
  }
  if (cohorts.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const auto one_of_several,
      QueryTexts(
          sql,
          "SELECT name FROM hosts flipped WHERE " + condition +
              " AND (name LIKE '% %' OR EXISTS (SELECT 1 FROM hosts "
              "WHERE name > flipped.name AND name < flipped.name || '!'))",
          {time}));
  RETURN_IF_ERROR(sql.Run("UPDATE hosts SET live = $2 WHERE " + condition,
                          {time, int64_t{live}}));
  for (const std::string& key : one_of_several) {
    RETURN_IF_ERROR(RankRoots(sql, HostOfKey(key)));
  }
  return absl::OkStatus();
}

}  // namespace

// A space sorts before all that a host's name can hold, and "!" comes next.
std::string NewRootKey(const std::string& host) {
  return host + " " + RandomHex(6);
}

std::string HostOfKey(const std::string& key) {
  return key.substr(0, key.find(' '));
}

std::string EndOfKeys(const std::string& host) { return host + "!"; }

std::string CohortIdOf(const v1::CohortTraits& traits) {
  return Digest::Of(StableBytes(traits)).hex();
}

absl::StatusOr<std::optional<HostRow>> FindHostRow(Sql& sql,
                                                   const std::string& name) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query(absl::StrCat(kSelectRows, "name = $1"), {name}));
  if (rows.empty()) return std::nullopt;
  return RowOf(rows[0]);
}

absl::StatusOr<std::vector<HostRow>> RootsOf(Sql& sql,
                                             const std::string& host) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query(
          absl::StrCat(kSelectRows, "name >= $1 AND name < $2 ORDER BY name"),
          {host, EndOfKeys(host)}));
  std::vector<HostRow> roots(rows.size());
  std::ranges::transform(rows, roots.begin(), RowOf);
  return roots;
}

absl::Status RankRoots(Sql& sql, const std::string& host) {
  ASSIGN_OR_RETURN(const auto rows, RootsOf(sql, host));
  std::vector<policy::RootTraits> roots;
  for (const HostRow& row : rows) {
    ASSIGN_OR_RETURN(auto traits, LoadTraits(sql, row.cohort_id));
    roots.push_back({std::move(traits), row.live});
  }
  policy::RankRoots(absl::MakeSpan(roots));
  for (size_t i = 0; i < rows.size(); ++i) {
    if (CohortIdOf(roots[i].traits) == rows[i].cohort_id) continue;
    RETURN_IF_ERROR(MoveHost(sql, rows[i], roots[i].traits));
  }
  return absl::OkStatus();
}

absl::StatusOr<LastWord> FindLastWord(Sql& sql, const std::string& name) {
  const auto report = NewOnArena<v1::HostReport>();
  ASSIGN_OR_RETURN(auto row, FindHostRow(sql, name));
  if (!row) return LastWord{std::nullopt, report};
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query("SELECT record FROM reports WHERE host = $1", {name}));
  if (!rows.empty()) RETURN_IF_ERROR(DecodeInto(rows[0], 0, *report));
  return LastWord{std::move(row), report};
}

absl::StatusOr<HostRow> SaveHost(Sql& sql, const std::string& name,
                                 const LastWord& last,
                                 const v1::HostReport& report,
                                 const v1::CohortTraits& traits,
                                 absl::Time now) {
  const RawBytes record = Encode(report);
  HostRow host{name, CohortIdOf(traits), Digest::Of(record.bytes).bytes(), true,
               now};
  RETURN_IF_ERROR(JoinCohort(sql, host, traits));
  if (last.row) RETURN_IF_ERROR(LeaveCohort(sql, *last.row));
  RETURN_IF_ERROR(
      sql.Run("INSERT INTO hosts VALUES ($1, $2, $3, 1, $4) ON CONFLICT (name) "
              "DO UPDATE SET cohort_id = $2, report_digest = $3, live = 1, "
              "seen_time = $4",
              {name, host.cohort_id, RawBytes{host.report_digest},
               absl::ToUnixSeconds(now)}));
  RETURN_IF_ERROR(
      sql.Run("INSERT INTO reports VALUES ($1, $2) ON CONFLICT (host) "
              "DO UPDATE SET record = $2",
              {name, record}));
  RETURN_IF_ERROR(SaveTags(sql, name, *last.report, report));
  return host;
}

absl::Status ExtendHistory(Sql& sql, const std::string& name,
                           absl::Span<const v1::ValidationResult> results) {
  if (results.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const Rows last,
      sql.Query(
          "SELECT COALESCE(MAX(sequence), 0) FROM results WHERE host = $1",
          {name}));
  int64_t sequence = last[0].Int(0);
  for (const v1::ValidationResult& result : results) {
    const RawBytes record = Encode(result);
    if (last[0].Int(0) > 0) {
      ASSIGN_OR_RETURN(
          const Rows known,
          sql.Query(
              "SELECT sequence FROM results WHERE host = $1 AND record = $2",
              {name, record}));
      if (!known.empty()) continue;
    }
    RETURN_IF_ERROR(sql.Run("INSERT INTO results VALUES ($1, $2, $3)",
                            {name, ++sequence, record}));
  }
  if (sequence <= kHistoryLength) return absl::OkStatus();
  return sql.Run("DELETE FROM results WHERE host = $1 AND sequence <= $2",
                 {name, sequence - kHistoryLength});
}

absl::Status MoveHost(Sql& sql, const HostRow& host,
                      const v1::CohortTraits& traits) {
  HostRow moved = host;
  moved.cohort_id = CohortIdOf(traits);
  RETURN_IF_ERROR(JoinCohort(sql, moved, traits));
  RETURN_IF_ERROR(LeaveCohort(sql, host));
  return sql.Run("UPDATE hosts SET cohort_id = $2 WHERE name = $1",
                 {host.name, moved.cohort_id});
}

absl::Status RemoveRoot(Sql& sql, const v1::Token& credential, absl::Time now) {
  const std::string& key = credential.name();
  RETURN_IF_ERROR(RemoveToken(sql, credential));
  ASSIGN_OR_RETURN(const auto row, FindHostRow(sql, key));
  if (row) RETURN_IF_ERROR(LeaveCohort(sql, *row));
  RETURN_IF_ERROR(sql.Run("DELETE FROM hosts WHERE name = $1", {key}));
  RETURN_IF_ERROR(EndSwitches(sql, key, now));
  // Its receipts must not outlive its row.
  return Advance(sql, Counter::kCohorts).status();
}

absl::Status MarkSeen(Sql& sql, absl::Span<const std::string> names,
                      absl::Time time) {
  constexpr size_t kBatch = 32;
  const std::string update =
      "UPDATE hosts SET seen_time = $1 WHERE seen_time < $1 AND name IN (" +
      Placeholders(kBatch, 2) + ")";
  for (size_t at = 0; at < names.size(); at += kBatch) {
    std::vector<Value> values = {absl::ToUnixSeconds(time)};
    // Repeating the last name lets one prepared statement serve every batch.
    for (size_t i = 0; i < kBatch; ++i) {
      values.emplace_back(names[std::min(at + i, names.size() - 1)]);
    }
    RETURN_IF_ERROR(sql.Run(update, values));
  }
  return absl::OkStatus();
}

absl::Status UpdateLiveness(Sql& sql, absl::Time cutoff) {
  RETURN_IF_ERROR(
      FlipLiveness(sql, "live = 0 AND seen_time >= $1", cutoff, true));
  return FlipLiveness(sql, "live = 1 AND seen_time < $1", cutoff, false);
}

absl::StatusOr<v1::CohortTraits> LoadTraits(Sql& sql,
                                            const std::string& cohort_id) {
  ASSIGN_OR_RETURN(
      auto traits,
      QueryRecord<v1::CohortTraits>(
          sql, "SELECT record FROM cohorts WHERE id = $1", {cohort_id}));
  if (!traits) return absl::NotFoundError("no host is in that cohort any more");
  return *std::move(traits);
}

absl::StatusOr<std::vector<v1::Cohort>> LoadCohorts(
    Sql& sql, const std::string& channel) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT id, live_hosts, record FROM cohorts "
                             "WHERE $1 IN ('', channel) ORDER BY id",
                             {channel}));
  std::vector<v1::Cohort> cohorts;
  for (const Row& row : rows) {
    v1::Cohort& cohort = cohorts.emplace_back();
    cohort.set_id(row.Text(0));
    cohort.set_live_hosts(row.Int(1));
    ASSIGN_OR_RETURN(*cohort.mutable_traits(),
                     Decode<v1::CohortTraits>(row, 2));
  }
  return cohorts;
}

absl::StatusOr<std::vector<std::string>> LiveCohortIds(Sql& sql) {
  return QueryTexts(
      sql, "SELECT id FROM cohorts WHERE live_hosts > 0 ORDER BY id", {});
}

}  // namespace gfxdepot::db
