// Where and how the server listens, for gRPC and HTTP alike.

#ifndef GFXDEPOT_SERVER_CORE_LISTENER_H_
#define GFXDEPOT_SERVER_CORE_LISTENER_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace gfxdepot::server {

struct ListenAddress {
  // "HOST:PORT" or "[IPV6]:PORT"; port 0 asks for a free one.
  static absl::StatusOr<ListenAddress> Parse(const std::string& text);

  bool IsLoopback() const;
  std::string text() const;

  // Without brackets.
  std::string host;
  int port = 0;
};

// PEM files. With no certificate there is no TLS.
struct TlsFiles {
  bool enabled() const { return !certificate.empty(); }

  Path certificate;
  Path key;
  // If set, clients must show a certificate that it issued.
  Path client_ca;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_CORE_LISTENER_H_
