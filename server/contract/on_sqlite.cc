#include "server/contract/deployment.h"

namespace gfxdepot::server {

std::string NewCatalog(const Path& folder) { return folder / "catalog.db"; }

}  // namespace gfxdepot::server
