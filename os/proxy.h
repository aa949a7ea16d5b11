// The proxy of the system's own settings, as opposed to a variable's.

#ifndef GFXDEPOT_OS_PROXY_H_
#define GFXDEPOT_OS_PROXY_H_

#include <string>

namespace gfxdepot {

// Its URL, for TLS to that host. Empty if there is none, or if the host is
// among the exceptions.
std::string SystemProxyFor(const std::string& host);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_PROXY_H_
