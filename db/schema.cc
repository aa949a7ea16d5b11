#include "db/schema.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/digest.h"
#include "base/status.h"
#include "db/counters.h"
#include "db/rederive.h"

namespace gfxdepot::db {
namespace {

// A released migration never changes. Times are Unix seconds, and a `record`
// is a message of proto/.
constexpr std::array kMigrations = {R"sql(
CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
CREATE TABLE identity (
  one BIGINT PRIMARY KEY, id TEXT NOT NULL, has_store BIGINT NOT NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, record BYTEA NOT NULL);
CREATE TABLE tokens (
  secret_digest BYTEA PRIMARY KEY, host TEXT NOT NULL, name TEXT NOT NULL,
  record BYTEA NOT NULL, UNIQUE (host, name));
CREATE TABLE artifacts (
  id TEXT PRIMARY KEY, sequence BIGINT NOT NULL, record BYTEA NOT NULL);
CREATE TABLE summaries (
  artifact_id TEXT PRIMARY KEY REFERENCES artifacts ON DELETE CASCADE,
  record BYTEA NOT NULL);
CREATE TABLE channels (name TEXT PRIMARY KEY, record BYTEA NOT NULL);
CREATE TABLE publications (
  artifact_id TEXT NOT NULL REFERENCES artifacts ON DELETE CASCADE,
  channel TEXT NOT NULL REFERENCES channels,
  sequence BIGINT NOT NULL, create_time BIGINT NOT NULL,
  PRIMARY KEY (artifact_id, channel));
CREATE TABLE rollouts (
  artifact_id TEXT NOT NULL REFERENCES artifacts ON DELETE CASCADE,
  channel TEXT NOT NULL, record BYTEA NOT NULL,
  PRIMARY KEY (artifact_id, channel));
CREATE TABLE pins (
  name TEXT NOT NULL, host TEXT NOT NULL, label TEXT NOT NULL,
  version TEXT NOT NULL, PRIMARY KEY (name, host, label));
CREATE TABLE cohorts (
  id TEXT PRIMARY KEY, channel TEXT NOT NULL, hosts BIGINT NOT NULL,
  live_hosts BIGINT NOT NULL, record BYTEA NOT NULL);
CREATE TABLE hosts (
  name TEXT PRIMARY KEY, cohort_id TEXT NOT NULL, report_digest BYTEA NOT NULL,
  state BIGINT NOT NULL, live BIGINT NOT NULL, seen_time BIGINT NOT NULL);
CREATE INDEX hosts_by_liveness ON hosts (live, seen_time);
CREATE INDEX hosts_by_cohort ON hosts (cohort_id, name);
CREATE TABLE reports (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
  record BYTEA NOT NULL);
CREATE TABLE host_tags (
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE, tag TEXT NOT NULL,
  PRIMARY KEY (host, tag));
CREATE INDEX host_tags_by_tag ON host_tags (tag, host);
CREATE TABLE results (
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  sequence BIGINT NOT NULL, record BYTEA NOT NULL,
  PRIMARY KEY (host, sequence));
CREATE TABLE audit_events (id BIGINT PRIMARY KEY, record BYTEA NOT NULL);
CREATE TABLE uploads (
  id TEXT PRIMARY KEY, claims_all BIGINT NOT NULL, expire_time BIGINT NOT NULL);
CREATE TABLE claims (
  id BIGINT PRIMARY KEY,
  upload_id TEXT NOT NULL REFERENCES uploads ON DELETE CASCADE,
  digests BYTEA NOT NULL);
CREATE INDEX claims_by_upload ON claims (upload_id);
)sql",
                                    R"sql(
CREATE TABLE fences (name TEXT PRIMARY KEY, deleters BIGINT NOT NULL);
CREATE TABLE ended_sessions (id TEXT PRIMARY KEY, expire_time BIGINT NOT NULL);
)sql",
                                    R"sql(
ALTER TABLE hosts DROP COLUMN state;
CREATE TABLE deleted_artifacts (id TEXT PRIMARY KEY, record BYTEA NOT NULL);
CREATE TABLE rollout_hosts (
  host TEXT NOT NULL, artifact_id TEXT NOT NULL, channel TEXT NOT NULL,
  state BIGINT NOT NULL, update_time BIGINT NOT NULL, silences BIGINT NOT NULL,
  processors TEXT NOT NULL, record BYTEA NOT NULL,
  PRIMARY KEY (host, artifact_id, channel),
  FOREIGN KEY (artifact_id, channel) REFERENCES rollouts ON DELETE CASCADE);
CREATE INDEX rollout_hosts_by_state
  ON rollout_hosts (artifact_id, channel, state, update_time);
CREATE TABLE switches (
  host TEXT NOT NULL, sequence BIGINT NOT NULL, name TEXT NOT NULL,
  version TEXT NOT NULL, start_time BIGINT NOT NULL, end_time BIGINT NOT NULL,
  record BYTEA NOT NULL, PRIMARY KEY (host, sequence));
CREATE INDEX switches_by_build ON switches (name, version, host);
)sql"};

// The first whose rollouts have a record for each host.
constexpr int64_t kFormatWithRecords = 3;

struct CopiedTable {
  const char* name;
  // Its leading columns, which are its primary key.
  const char* key;
  size_t key_columns = 1;
};

// Each after those that it refers to.
constexpr auto kCopiedTables = std::to_array<CopiedTable>({
    {"counters", "name"},
    {"identity", "one"},
    {"settings", "name"},
    {"tokens", "secret_digest"},
    {"artifacts", "id"},
    {"summaries", "artifact_id"},
    {"channels", "name"},
    {"publications", "artifact_id, channel", 2},
    {"rollouts", "artifact_id, channel", 2},
    {"pins", "name, host, label", 3},
    {"cohorts", "id"},
    {"hosts", "name"},
    {"reports", "host"},
    {"host_tags", "host, tag", 2},
    {"results", "host, sequence", 2},
    {"rollout_hosts", "host, artifact_id, channel", 3},
    {"switches", "host, sequence", 2},
    {"deleted_artifacts", "id"},
    {"audit_events", "id"},
    {"ended_sessions", "id"},
});

absl::Status Migrate(Sql& sql) {
  ASSIGN_OR_RETURN(const Rows counters, sql.FindTable("counters"));
  int64_t version = 0;
  if (!counters.empty()) {
    ASSIGN_OR_RETURN(version, ReadCounter(sql, Counter::kSchemaVersion));
  }
  if (version == 0) RETURN_IF_ERROR(sql.CheckEncoding());
  if (version > std::ssize(kMigrations)) {
    return WithReason(absl::FailedPreconditionError(absl::StrCat(
                          "the catalog has format version ", version,
                          ", and this release reads up to ", kMigrations.size(),
                          "; upgrade gfxdepot")),
                      "NEWER_FORMAT");
  }
  const bool lacks_records = version < kFormatWithRecords;
  for (; version < std::ssize(kMigrations); ++version) {
    for (const absl::string_view statement :
         absl::StrSplit(kMigrations[version], ';', absl::SkipWhitespace())) {
      RETURN_IF_ERROR(
          sql.Run(absl::StrReplaceAll(statement, {{"TEXT", sql.TextType()}})));
    }
    RETURN_IF_ERROR(Advance(sql, Counter::kSchemaVersion).status());
  }
  return lacks_records ? RederiveFromReports(sql) : absl::OkStatus();
}

absl::Status CopyRow(const CopiedTable& table, const Row& row, Sql& to) {
  const absl::Span<const Value> values = row.values();
  RETURN_IF_ERROR(to.Run(absl::StrCat("INSERT INTO ", table.name, " VALUES (",
                                      Placeholders(values.size()), ")"),
                         values));
  ASSIGN_OR_RETURN(
      const Rows copied,
      to.Query(absl::StrCat("SELECT * FROM ", table.name, " WHERE (", table.key,
                            ") = (", Placeholders(table.key_columns), ")"),
               values.first(table.key_columns)));
  if (copied.size() != 1 || copied[0].values() != row.values()) {
    return absl::InternalError(
        absl::StrCat("a row of ", table.name, " changed as it was copied"));
  }
  return absl::OkStatus();
}

absl::Status CopyTable(const CopiedTable& table, Sql& from, Sql& to) {
  std::vector<Value> last_key;
  while (true) {
    const std::string after =
        last_key.empty() ? ""
                         : absl::StrCat(" WHERE (", table.key, ") > (",
                                        Placeholders(last_key.size()), ")");
    ASSIGN_OR_RETURN(
        const Rows rows,
        from.Query(absl::StrCat("SELECT * FROM ", table.name, after,
                                " ORDER BY ", table.key, " LIMIT 200"),
                   last_key));
    if (rows.empty()) return absl::OkStatus();
    for (const Row& row : rows) RETURN_IF_ERROR(CopyRow(table, row, to));
    last_key = rows.back().values();
    last_key.resize(table.key_columns);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenCatalog(
    const std::string& location, Limits limits) {
  auto database = std::make_unique<Database>(location, limits);
  RETURN_IF_ERROR(database->Write(Migrate));
  return database;
}

absl::Status CopyCatalog(Sql& from, Sql& to) {
  for (auto table = kCopiedTables.rbegin(); table != kCopiedTables.rend();
       ++table) {
    RETURN_IF_ERROR(to.Run(absl::StrCat("DELETE FROM ", table->name)));
  }
  for (const CopiedTable& table : kCopiedTables) {
    RETURN_IF_ERROR(CopyTable(table, from, to));
  }
  return absl::OkStatus();
}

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
