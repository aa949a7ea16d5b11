// What happens to rollouts with no call: turns and soaks end, and so do they.

#ifndef GFXDEPOT_SERVER_FLEET_ROLLOUT_KEEPER_H_
#define GFXDEPOT_SERVER_FLEET_ROLLOUT_KEEPER_H_

#include <string>
#include <vector>

#include "db/counters.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// For one thread. Each replica may have one.
class RolloutKeeper {
 public:
  explicit RolloutKeeper(Backend& backend) : backend_(backend) {}

  // It takes the writers' lock only if there is something to write.
  absl::Status Tend();

 private:
  absl::Status EndTurns(const policy::Listing& listing,
                        const v1::Rollout& rollout);
  absl::Status SettleAll();

  Backend& backend_;
  // When, and for what, the rollouts were last settled.
  absl::Time settle_time_ = absl::InfinitePast();
  db::Versions versions_;
  std::vector<std::string> cohort_ids_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_ROLLOUT_KEEPER_H_
