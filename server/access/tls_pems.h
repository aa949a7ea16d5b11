#ifndef GFXDEPOT_SERVER_ACCESS_TLS_PEMS_H_
#define GFXDEPOT_SERVER_ACCESS_TLS_PEMS_H_

#include <string>

namespace gfxdepot::server {

// PEM text, for gRPC and HTTP alike. With no certificate there is no TLS.
struct TlsPems {
  bool enabled() const { return !chain.empty(); }

  // The server's certificate, then any that lead to its authority.
  std::string chain;
  std::string key;
  // If set, clients must show a certificate that one of these issued.
  std::string client_authorities;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_ACCESS_TLS_PEMS_H_
