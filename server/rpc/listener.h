// Accepts the gRPC port's connections. gRPC's own listener takes any number of
// them, and stops for good when the process is once out of open files.

#ifndef GFXDEPOT_SERVER_RPC_LISTENER_H_
#define GFXDEPOT_SERVER_RPC_LISTENER_H_

#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/address.h"
#include "server/backend/health.h"
#include "server/rpc/connections.h"

namespace gfxdepot::server {

class PortListener {
 public:
  // Takes over an accepted socket.
  using HandOver = std::function<void(int listening, int accepted)>;

  // Listens on every address of that name.
  static absl::StatusOr<std::unique_ptr<PortListener>> Open(
      const Address& address, Connections& connections, Health& health);

  PortListener(Connections& connections, Health& health)
      : connections_(connections), health_(health) {}
  ~PortListener();

  int port() const { return port_; }

  // Accepts connections, and closes strangers', until it is stopped.
  void Run(const HandOver& hand_over, const std::stop_token& stop);

 private:
  absl::Status Bind(const std::string& host);
  // False if it is to rest before it accepts more.
  bool AcceptOne(int listening, const HandOver& hand_over);
  void NoteShortage();

  Connections& connections_;
  Health& health_;
  std::vector<int> sockets_;
  int port_ = 0;
  absl::Time last_shortage_ = absl::InfinitePast();
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_LISTENER_H_
