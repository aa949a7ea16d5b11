// Every HTTP route with its access rule and its handler, which is reached in no
// other way. Each makes one page or file from what the server's handlers
// answer, and changes nothing.

#ifndef GFXDEPOT_SERVER_WEB_ROUTES_H_
#define GFXDEPOT_SERVER_WEB_ROUTES_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "server/access/access.h"
#include "server/backend/backend.h"
#include "server/web/exchange.h"
#include "server/web/sessions.h"
#include "server/web/zip_cache.h"

namespace gfxdepot::server::web {

struct Website {
  Backend& backend;
  const Sessions sessions;
  ZipCache zips;
};

// One request by someone whom its route's rule has let in.
struct Visit {
  Website& site;
  const Call& call;
  const Request& request;
};

// coverage_pages.cc
absl::StatusOr<Response> CoveragePage(const Visit& visit);
absl::StatusOr<Response> CellPage(const Visit& visit);
// Those that exist, and those that hosts follow; at least "stable".
absl::StatusOr<std::set<std::string>> ChannelsInUse(const Call& call);

// host_pages.cc
absl::StatusOr<Response> HostsPage(const Visit& visit);
absl::StatusOr<Response> HostPage(const Visit& visit);

// artifact_pages.cc
absl::StatusOr<Response> ArtifactsPage(const Visit& visit);
absl::StatusOr<Response> ArtifactPage(const Visit& visit);
absl::StatusOr<Response> RolloutsPage(const Visit& visit);

// download_page.cc and download_zip.cc
absl::StatusOr<Response> DownloadPage(const Visit& visit);
absl::StatusOr<Response> DownloadZip(const Visit& visit);

// download_channel.cc
// Whether an admin has opened the channel that those two would use.
bool AsksForPublicChannel(const Call& call, const Request& request);

// sign_in.cc
absl::StatusOr<Response> SignInPage(const Visit& visit);
absl::StatusOr<Response> SignIn(const Visit& visit);
absl::StatusOr<Response> SignOut(const Visit& visit);
// The form, which leads on to `next`. `problem` may be empty.
Response SignInForm(Backend& backend, const std::string& next,
                    absl::string_view problem);

// monitoring.cc
absl::StatusOr<Response> Metrics(const Visit& visit);
absl::StatusOr<Response> Readiness(const Visit& visit);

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
Response Dispatch(Website& site, const Request& request);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_ROUTES_H_
