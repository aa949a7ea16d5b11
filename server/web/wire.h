// Between libmicrohttpd's requests and responses and those of exchange.h.

#ifndef GFXDEPOT_SERVER_WEB_WIRE_H_
#define GFXDEPOT_SERVER_WEB_WIRE_H_

#include <microhttpd.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/access/certificate.h"
#include "server/web/exchange.h"

namespace gfxdepot::server::web {

// Empty if the request has no such header.
std::string HeaderOf(MHD_Connection* connection, const char* name);

// `target` is the path with its query, as it was sent.
Request RequestOf(MHD_Connection* connection, absl::string_view method,
                  const std::string& target, absl::string_view form);

// Sends it, compressed or in part if the request asks, and then closes the
// connection.
MHD_Result Send(MHD_Connection* connection, Response response);

// tls.cc: HTTPS, by GnuTLS.

// The library would refuse such files without saying why.
absl::Status CheckTls(const TlsPems& pems);

// For MHD_OPTION_ARRAY. They point into `pems`.
std::vector<MHD_OptionItem> TlsOptions(const TlsPems& pems);

// The library only asks for a certificate. After this, the handshake fails
// without one that the authorities have issued for a client.
void RequireCertificate(MHD_Connection* connection);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_WIRE_H_
