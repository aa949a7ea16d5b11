#include "testing/ports.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "os/error_posix.h"

namespace gfxdepot {

// All are held until the last is chosen, so they differ.
absl::StatusOr<std::vector<int>> FreePorts(size_t count) {
  std::vector<int> sockets;
  const absl::Cleanup release = [&] {
    for (const int held : sockets) close(held);
  };
  std::vector<int> ports;
  while (ports.size() < count) {
    sockets.push_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(sockets.back(), generic, size) != 0 ||
        getsockname(sockets.back(), generic, &size) != 0) {
      return SystemError("cannot find a free port");
    }
    // SeaweedFS refuses a port that has no room for another 10000 above it.
    if (ntohs(address.sin_port) < 55535) {
      ports.push_back(ntohs(address.sin_port));
    }
  }
  return ports;
}

}  // namespace gfxdepot
