// Handlers that hold hosts to versions.

#ifndef GFXDEPOT_SERVER_FLEET_PIN_HANDLERS_H_
#define GFXDEPOT_SERVER_FLEET_PIN_HANDLERS_H_

#include "proto/channels.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// A pin is part of a cohort's traits, so this moves the hosts that it concerns.
absl::StatusOr<v1::ChangeResponse> SetPin(const Call& call,
                                          const v1::SetPinRequest& request);
absl::StatusOr<v1::ListPinsResponse> ListPins(
    const Call& call, const v1::ListPinsRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_PIN_HANDLERS_H_
