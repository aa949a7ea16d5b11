// What the handlers of routes work on.

#ifndef GFXDEPOT_SERVER_WEB_VISIT_H_
#define GFXDEPOT_SERVER_WEB_VISIT_H_

#include <cstdint>
#include <utility>

#include "server/backend/backend.h"
#include "server/web/exchange.h"
#include "server/web/sessions.h"
#include "server/web/zip_cache.h"

namespace gfxdepot::server::web {

struct Site {
  Site(Backend& backend, Sessions sessions, Path zip_folder, uint64_t zip_bytes)
      : backend(backend),
        sessions(std::move(sessions)),
        zips(std::move(zip_folder), zip_bytes) {}

  Backend& backend;
  const Sessions sessions;
  ZipCache zips;
};

// One request by someone whom its route's rule has let in.
struct Visit {
  Site& site;
  const Call& call;
  const Request& request;
};

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_VISIT_H_
