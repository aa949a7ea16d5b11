#ifndef GFXDEPOT_CLIENT_SERVER_DEPOT_H_
#define GFXDEPOT_CLIENT_SERVER_DEPOT_H_

#include <memory>

#include "client/connection.h"
#include "client/depot.h"

namespace gfxdepot::client {

// The depot behind a server. Nothing is called yet.
std::unique_ptr<Depot> OpenServerDepot(ConnectionOptions options);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_SERVER_DEPOT_H_
