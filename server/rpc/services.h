#ifndef GFXDEPOT_SERVER_RPC_SERVICES_H_
#define GFXDEPOT_SERVER_RPC_SERVICES_H_

#include <grpcpp/impl/codegen/service_type.h>

#include <memory>
#include <vector>

#include "server/fleet/waiting_room.h"
#include "server/rpc/dispatcher.h"

namespace gfxdepot::server {

// Every service of gfxdepot.v1.
std::vector<std::unique_ptr<grpc::Service>> MakeServices(Dispatcher& dispatcher,
                                                         WaitingRoom& room);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_SERVICES_H_
