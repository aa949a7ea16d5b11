// A host's check-in: its report, its turns in rollouts, and its offer.
//
// The usual one changes nothing and is answered from memory. Its receipt names
// the host's cohort, and is taken at its word only by the process that wrote
// it, and only until pins have moved hosts.

#ifndef GFXDEPOT_SERVER_FLEET_CHECK_IN_H_
#define GFXDEPOT_SERVER_FLEET_CHECK_IN_H_

#include <optional>
#include <string>

#include "proto/hosts.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// Answers at once; the caller does any waiting.
absl::StatusOr<v1::CheckInResponse> CheckIn(const Call& call,
                                            const v1::CheckInRequest& request);

// The same without blocking, if there is nothing to store and nothing new to
// tell. Otherwise nullopt.
std::optional<v1::CheckInResponse> CheckInFromMemory(
    const Call& call, const v1::CheckInRequest& request);

// The cohort that a receipt names.
std::string CohortOf(const std::string& receipt);

// False if it is known that no host of the cohort can take a turn now.
bool MayTakeTurn(const Snapshot& snapshot, const std::string& cohort_id);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_CHECK_IN_H_
