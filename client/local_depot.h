#ifndef GFXDEPOT_CLIENT_LOCAL_DEPOT_H_
#define GFXDEPOT_CLIENT_LOCAL_DEPOT_H_

#include <memory>

#include "artifact/manifest.h"
#include "artifact/pieces.h"
#include "client/depot.h"

namespace gfxdepot::client {

// A depot that offers one unsigned artifact, in every channel and to any host.
// It never waits, and so has nothing to cancel.
std::unique_ptr<Depot> OpenLocalDepot(
    artifact::Manifest manifest, std::unique_ptr<artifact::PieceSource> pieces);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_LOCAL_DEPOT_H_
