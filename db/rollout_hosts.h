// The record of each host in each rollout. Whoever changes one also recounts
// its rollout (policy/channel/rollout.h).

#ifndef GFXDEPOT_DB_ROLLOUT_HOSTS_H_
#define GFXDEPOT_DB_ROLLOUT_HOSTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/sql/sql.h"
#include "policy/channel/rollout.h"
#include "proto/catalog.pb.h"

namespace gfxdepot::db {

// What stands for the record of a host that has none.
v1::RolloutHost NoRecord(const v1::Rollout& rollout, const std::string& host);

// NoRecord if there is none.
absl::StatusOr<v1::RolloutHost> FindRolloutHost(Sql& sql,
                                                const v1::Rollout& rollout,
                                                const std::string& host);

// One that has no state is deleted.
absl::Status SaveRolloutHost(Sql& sql, const v1::RolloutHost& record);

// Before a rollout starts over.
absl::Status ClearRolloutHosts(Sql& sql, const std::string& channel,
                               const std::string& artifact_id);

absl::StatusOr<std::vector<v1::RolloutHost>> RecordsOfHost(
    Sql& sql, const std::string& host);

// Those that have failed or have silences.
absl::StatusOr<std::vector<v1::RolloutHost>> RecordsAgainst(
    Sql& sql, const v1::Rollout& rollout);

struct DueRecord {
  v1::RolloutHost record;
  absl::Time last_seen;
  std::string cohort_id;
};

// Those whose turn or soak is over, and the silent ones that are back.
absl::StatusOr<std::vector<DueRecord>> RecordsDue(Sql& sql,
                                                  const v1::Rollout& rollout,
                                                  const policy::Timing& timing);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_ROLLOUT_HOSTS_H_
