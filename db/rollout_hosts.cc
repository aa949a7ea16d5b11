#include "db/rollout_hosts.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "db/hosts.h"
#include "db/record.h"

namespace gfxdepot::db {
namespace {

using Record = v1::RolloutHost;

absl::Status AddDue(Sql& sql, const v1::Rollout& rollout, Record::State state,
                    absl::Time since_before, std::vector<DueRecord>& due) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query(
          "SELECT record, seen_time, cohort_id FROM rollout_hosts "
          "JOIN hosts ON name = host WHERE artifact_id = $1 AND channel = $2 "
          "AND state = $3 AND update_time <= $4 ORDER BY update_time, host",
          {rollout.artifact_id(), rollout.channel(), int64_t{state},
           absl::ToUnixSeconds(since_before)}));
  for (const Row& row : rows) {
    ASSIGN_OR_RETURN(Record record, Decode<Record>(row, 0));
    DueRecord one = {record, absl::FromUnixSeconds(row.Int(1)), row.Text(2)};
    if (!record.further_root().empty()) {
      ASSIGN_OR_RETURN(const auto root,
                       FindHostRow(sql, record.further_root()));
      if (root) one = {record, root->last_seen, root->cohort_id};
    }
    if (state != Record::SILENT ||
        absl::ToUnixSeconds(one.last_seen) >= record.update_time().seconds()) {
      due.push_back(std::move(one));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Record NoRecord(const v1::Rollout& rollout, const std::string& host) {
  Record record;
  record.set_channel(rollout.channel());
  record.set_artifact_id(rollout.artifact_id());
  record.set_host(host);
  return record;
}

absl::StatusOr<Record> FindRolloutHost(Sql& sql, const v1::Rollout& rollout,
                                       const std::string& host) {
  ASSIGN_OR_RETURN(
      const auto record,
      QueryRecord<Record>(sql,
                          "SELECT record FROM rollout_hosts WHERE host = $1 "
                          "AND artifact_id = $2 AND channel = $3",
                          {host, rollout.artifact_id(), rollout.channel()}));
  return record ? *record : NoRecord(rollout, host);
}

absl::Status SaveRolloutHost(Sql& sql, const Record& record) {
  if (record.state() == Record::STATE_UNSPECIFIED) {
    return sql.Run(
        "DELETE FROM rollout_hosts WHERE host = $1 AND artifact_id = $2 AND "
        "channel = $3",
        {record.host(), record.artifact_id(), record.channel()});
  }
  return sql.Run(
      "INSERT INTO rollout_hosts VALUES ($1, $2, $3, $4, $5, $6, $7, $8) "
      "ON CONFLICT (host, artifact_id, channel) DO UPDATE SET state = $4, "
      "update_time = $5, silences = $6, processors = $7, record = $8",
      {record.host(), record.artifact_id(), record.channel(),
       int64_t{record.state()}, record.update_time().seconds(),
       record.silences(),
       absl::StrCat(" ", absl::StrJoin(record.processors(), " "), " "),
       Encode(record)});
}

absl::Status ClearRolloutHosts(Sql& sql, const std::string& channel,
                               const std::string& artifact_id) {
  return sql.Run(
      "DELETE FROM rollout_hosts WHERE artifact_id = $1 AND channel = $2",
      {artifact_id, channel});
}

absl::StatusOr<std::vector<Record>> RecordsOfHost(Sql& sql,
                                                  const std::string& host) {
  return QueryRecords<Record>(
      sql, "SELECT record FROM rollout_hosts WHERE host = $1", {host});
}

absl::StatusOr<std::vector<Record>> RecordsAgainst(Sql& sql,
                                                   const v1::Rollout& rollout) {
  return QueryRecords<Record>(
      sql,
      "SELECT record FROM rollout_hosts WHERE artifact_id = $1 AND "
      "channel = $2 AND (state = $3 OR silences > 0)",
      {rollout.artifact_id(), rollout.channel(), int64_t{Record::FAILED}});
}

absl::StatusOr<std::vector<DueRecord>> RecordsDue(
    Sql& sql, const v1::Rollout& rollout, const policy::Timing& timing) {
  std::vector<DueRecord> due;
  RETURN_IF_ERROR(AddDue(sql, rollout, Record::SILENT, timing.now, due));
  RETURN_IF_ERROR(
      AddDue(sql, rollout, Record::SOAKING, timing.now - timing.soak, due));
  RETURN_IF_ERROR(
      AddDue(sql, rollout, Record::TRYING, timing.now - timing.turn, due));
  return due;
}

}  // namespace gfxdepot::db
