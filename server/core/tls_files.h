#ifndef GFXDEPOT_SERVER_CORE_TLS_FILES_H_
#define GFXDEPOT_SERVER_CORE_TLS_FILES_H_

#include "base/file.h"

namespace gfxdepot::server {

// PEM files, for gRPC and HTTP alike. With no certificate there is no TLS.
struct TlsFiles {
  bool enabled() const { return !certificate.empty(); }

  Path certificate;
  Path key;
  // If set, clients must show a certificate that it issued.
  Path client_ca;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_CORE_TLS_FILES_H_
