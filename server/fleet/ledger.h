// One rollout within a write transaction. Its records change only through this,
// which keeps its counts right and tells the replicas.

#ifndef GFXDEPOT_SERVER_FLEET_LEDGER_H_
#define GFXDEPOT_SERVER_FLEET_LEDGER_H_

#include <optional>
#include <string>

#include "db/sql/sql.h"
#include "policy/channel/rollout.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

policy::Timing TimingOf(const Backend& backend, const policy::Listing& listing,
                        const std::string& channel);

class Ledger {
 public:
  // Nothing if there is no such rollout.
  static absl::StatusOr<std::optional<Ledger>> Open(
      db::Sql& sql, const std::string& channel, const std::string& artifact_id,
      const policy::Timing& timing);

  const v1::Rollout& rollout() const { return rollout_; }
  // An aborted rollout's records stay as they were.
  bool frozen() const { return rollout_.state() == v1::Rollout::ABORTED; }

  absl::StatusOr<v1::RolloutHost> Find(const std::string& host) const;

  bool WouldHalt(const v1::RolloutHost& before,
                 const v1::RolloutHost& after) const;

  // `after` has no state if the host is to have no record.
  absl::Status Replace(const v1::RolloutHost& before,
                       const v1::RolloutHost& after);
  // The same, for what the root with that credential has done.
  absl::Status Replace(const v1::RolloutHost& before, v1::RolloutHost after,
                       const v1::Token& root);

 private:
  Ledger(db::Sql& sql, v1::Rollout rollout, const policy::Timing& timing)
      : sql_(&sql), rollout_(std::move(rollout)), timing_(timing) {}

  db::Sql* sql_;
  v1::Rollout rollout_;
  policy::Timing timing_;
};

// See policy::SettleRollouts. `known` spares reading the summaries.
absl::Status Settle(db::Sql& sql, const policy::Listing& known,
                    const std::string& channel, absl::Time now);

// Whether the host's record tells of the root with that credential.
bool IsAbout(const v1::RolloutHost& record, const v1::Token& root);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_LEDGER_H_
