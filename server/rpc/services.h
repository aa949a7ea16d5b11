// Every method that the server has, with who may call it and its handler.

#ifndef GFXDEPOT_SERVER_RPC_SERVICES_H_
#define GFXDEPOT_SERVER_RPC_SERVICES_H_

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_builder.h>

#include <memory>
#include <string>
#include <vector>

#include "server/fleet/waiting_room.h"
#include "server/publish/streams.h"
#include "server/rpc/dispatcher.h"
#include "server/rpc/health_service.h"

namespace gfxdepot::server {

// Those of gfxdepot.v1, health and reflection. It must outlive the gRPC server,
// and the arguments must outlive it.
class Services final : private grpc::CallbackGenericService {
 public:
  Services(Dispatcher& dispatcher, WaitingRoom& room, PiecesInFlight& in_flight,
           HealthService& health);

  void RegisterWith(grpc::ServerBuilder& builder);

 private:
  // For any other method, so that such calls are counted too.
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override;

  Dispatcher& dispatcher_;
  std::vector<std::string> names_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_SERVICES_H_
