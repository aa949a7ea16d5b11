#include "os/proxy.h"

namespace gfxdepot {

// Variables are all that there is.
std::string SystemProxyFor(const std::string& /*host*/) { return ""; }

}  // namespace gfxdepot
