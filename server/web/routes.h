// Every HTTP route with its access rule. No handler is reached in another way.

#ifndef GFXDEPOT_SERVER_WEB_ROUTES_H_
#define GFXDEPOT_SERVER_WEB_ROUTES_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "server/access/access.h"
#include "server/web/visit.h"

namespace gfxdepot::server::web {

struct Route {
  absl::string_view method;
  absl::string_view path;
  Access access;
  absl::StatusOr<Response> (*handler)(const Visit&);
  // It needs no token for a channel with public downloads.
  bool opens_with_channel = false;
};

absl::Span<const Route> Routes();

// Failures become pages for a browser, and plain text for others.
Response Dispatch(Site& site, const Request& request);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_ROUTES_H_
