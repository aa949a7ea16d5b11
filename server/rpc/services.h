// Every method that the server has, with who may call it and its handler.

#ifndef GFXDEPOT_SERVER_RPC_SERVICES_H_
#define GFXDEPOT_SERVER_RPC_SERVICES_H_

#include <grpcpp/impl/service_type.h>

#include <memory>
#include <vector>

#include "server/fleet/waiting_room.h"
#include "server/publish/streams.h"
#include "server/rpc/dispatcher.h"
#include "server/rpc/health_service.h"

namespace gfxdepot::server {

// Those of gfxdepot.v1, and health. The arguments must outlive them.
std::vector<std::unique_ptr<grpc::Service>> MakeServices(
    Dispatcher& dispatcher, WaitingRoom& room, PiecesInFlight& in_flight,
    HealthService& health);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_SERVICES_H_
