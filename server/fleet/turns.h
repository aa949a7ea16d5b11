// Stores what happens in rollouts without an admin: turns taken, verdicts
// given, turns run out.

#ifndef GFXDEPOT_SERVER_FLEET_TURNS_H_
#define GFXDEPOT_SERVER_FLEET_TURNS_H_

#include <string>

#include "server/backend/backend.h"

namespace gfxdepot::server {

// Whether the host may have the artifact. Another may have been quicker.
absl::StatusOr<bool> TryTakeTurn(Backend& backend, const std::string& channel,
                                 const policy::Gate& gate,
                                 const std::string& host);

// Counts a host's new passes and failures in the rollouts of its channel.
absl::Status RecordVerdicts(db::Sql& sql, const std::string& host,
                            const v1::CohortTraits& before,
                            const v1::CohortTraits& after, absl::Time now);

// Frees the turns of silent hosts.
absl::Status ExpireTurns(Backend& backend);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_TURNS_H_
