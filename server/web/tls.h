// HTTPS, by libmicrohttpd and GnuTLS.

#ifndef GFXDEPOT_SERVER_WEB_TLS_H_
#define GFXDEPOT_SERVER_WEB_TLS_H_

#include <microhttpd.h>

#include <vector>

#include "absl/status/status.h"
#include "server/access/tls_pems.h"

namespace gfxdepot::server::web {

// The library would refuse such files without saying why.
absl::Status CheckTls(const TlsPems& pems);

// For MHD_OPTION_ARRAY. They point into `pems`.
std::vector<MHD_OptionItem> TlsOptions(const TlsPems& pems);

// The library only asks for a certificate. After this, the handshake fails
// without one that the authorities have issued for a client.
void RequireCertificate(MHD_Connection* connection);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_TLS_H_
