#include "server/contract/deployment.h"
#include "testing/postgres_server.h"

namespace gfxdepot::server {

std::string NewCatalog(const Path& /*folder*/) {
  static PostgresServer postgres = PostgresServer::Start().value();
  return postgres.NewDatabase().value();
}

}  // namespace gfxdepot::server
