// The server's TLS files, and certificates for a site that has no authority of
// its own.

#ifndef GFXDEPOT_SERVER_ACCESS_CERTIFICATE_H_
#define GFXDEPOT_SERVER_ACCESS_CERTIFICATE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "os/file.h"

namespace gfxdepot::server {

struct CertificateOrder {
  Path folder;
  // Host names and IP addresses; for a client, its one name.
  std::vector<std::string> names;
  bool for_client = false;
  absl::Duration lifetime;
};

// Writes server.crt and server.key, or client-NAME.crt and client-NAME.key. The
// folder's authority, ca.crt and ca.key, signs them, and is made if it is not
// there. Returns the files that it wrote.
absl::StatusOr<std::vector<Path>> CreateCertificate(
    const CertificateOrder& order);

// PEM text, for gRPC and HTTP alike. With no certificate there is no TLS.
struct TlsPems {
  bool enabled() const { return !chain.empty(); }

  // The server's certificate, then any that lead to its authority.
  std::string chain;
  std::string key;
  // If set, clients must show a certificate that one of these issued.
  std::string client_authorities;
};

// All empty for no TLS.
struct TlsFiles {
  Path certificate;
  Path key;
  Path client_ca;
};

// kInvalidArgument unless the files hold a current certificate and its key.
absl::StatusOr<TlsPems> ReadTlsFiles(const TlsFiles& files);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_ACCESS_CERTIFICATE_H_
