// The gRPC listener: every service of gfxdepot.v1, health and reflection.

#ifndef GFXDEPOT_SERVER_RPC_RPC_SERVER_H_
#define GFXDEPOT_SERVER_RPC_RPC_SERVER_H_

#include <memory>

#include "base/address.h"
#include "server/access/certificate.h"
#include "server/backend/backend.h"
#include "server/fleet/waiting_room.h"

namespace gfxdepot::server {

class RpcServer {
 public:
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      Backend& backend, WaitingRoom& room, const Address& address,
      const TlsPems& tls);

  // Sends waiting hosts away, and gives other calls a moment to end.
  virtual ~RpcServer() = default;

  virtual int port() const = 0;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_RPC_SERVER_H_
