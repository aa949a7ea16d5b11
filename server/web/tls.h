#ifndef GFXDEPOT_SERVER_WEB_TLS_H_
#define GFXDEPOT_SERVER_WEB_TLS_H_

#include <openssl/ssl.h>

#include <memory>

#include "absl/status/statusor.h"
#include "server/access/tls_pems.h"

namespace gfxdepot::server::web {

using Tls = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

// Null for plain HTTP.
absl::StatusOr<Tls> MakeTls(const TlsPems& pems);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_TLS_H_
