// What a server leaves in its data folder, so that commands on the same machine
// need no flag.

#ifndef GFXDEPOT_CLIENT_LOCAL_SERVER_H_
#define GFXDEPOT_CLIENT_LOCAL_SERVER_H_

namespace gfxdepot::client {

inline constexpr char kAdminTokenFile[] = "admin.token";
// One line of HOST:PORT.
inline constexpr char kServerAddressFile[] = "server.address";
// With TLS, the PEM to trust.
inline constexpr char kServerCaFile[] = "server.ca";

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_LOCAL_SERVER_H_
