// The dashboard, the download page, /metrics and /healthz.

#ifndef GFXDEPOT_SERVER_WEB_WEB_SERVER_H_
#define GFXDEPOT_SERVER_WEB_WEB_SERVER_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "base/address.h"
#include "os/file.h"
#include "server/access/certificate.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

class WebServer {
 public:
  struct Options {
    Address address;
    TlsPems tls;
    // For built zips, and the key that signs session cookies.
    Path cache_folder;
    uint64_t zip_cache_bytes;
    // Of the gRPC side, for the pages' advice.
    Address grpc = {"localhost", 7420};
    // For a whole request, from the opening of its connection.
    absl::Duration arrival_time = absl::Seconds(30);
  };

  // Serves until it is destroyed. `backend` must outlive it.
  static absl::StatusOr<std::unique_ptr<WebServer>> Start(
      Backend& backend, const Options& options);

  // Drops the open connections, and waits for their handlers.
  virtual ~WebServer() = default;

  virtual int port() const = 0;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_WEB_WEB_SERVER_H_
