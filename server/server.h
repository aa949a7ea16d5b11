// A whole server: its listeners and its upkeep.

#ifndef GFXDEPOT_SERVER_SERVER_H_
#define GFXDEPOT_SERVER_SERVER_H_

#include <memory>
#include <thread>
#include <vector>

#include "base/address.h"
#include "proto/upkeep.pb.h"
#include "server/access/certificate.h"
#include "server/fleet/waiting_room.h"
#include "server/rpc/rpc_server.h"
#include "server/upkeep/installation.h"
#include "server/web/web_server.h"

namespace gfxdepot::server {

struct ServerOptions {
  Installation installation;
  Address grpc;
  Address http;
  TlsPems tls = {};
  // Allows a listener beyond loopback without TLS.
  bool plaintext = false;
  // 0 leaves collection to `gfxdepot gc`.
  absl::Duration collect_every = absl::ZeroDuration();
  // For the zips that the download page has built.
  uint64_t zip_cache_bytes = 0;
  Settings settings = {};
};

// Serves until it is destroyed.
class Server {
 public:
  // Writes the admin's token on the first start, and the other files of
  // client/local_server.h on each.
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const ServerOptions& options);
  ~Server();

  const v1::Listening& listening() const { return listening_; }

 private:
  Server(File lock, std::unique_ptr<Backend> backend)
      : lock_(std::move(lock)),
        backend_(std::move(backend)),
        room_(*backend_) {}

  absl::Status Listen(const ServerOptions& options);
  void StartUpkeep(const ServerOptions& options);

  const File lock_;
  const std::unique_ptr<Backend> backend_;
  WaitingRoom room_;
  std::unique_ptr<RpcServer> rpc_;
  std::unique_ptr<WebServer> web_;
  std::vector<std::jthread> upkeep_;
  v1::Listening listening_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_SERVER_H_
