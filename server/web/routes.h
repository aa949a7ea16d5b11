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
#include "base/address.h"
#include "proto/coverage.pb.h"
#include "server/access/access.h"
#include "server/backend/backend.h"
#include "server/web/exchange.h"
#include "server/web/page.h"
#include "server/web/sessions.h"
#include "server/web/zip_cache.h"

namespace gfxdepot::server::web {

struct Website {
  Backend& backend;
  const Sessions sessions;
  ZipCache zips;
  // Where the gRPC side listens, and whether it speaks TLS.
  const Address grpc;
  const bool tls;
};

// One request by someone whom its route's rule has let in.
struct Visit {
  Website& site;
  const Call& call;
  const Request& request;
};

// coverage_page.cc
absl::StatusOr<Response> CoveragePage(const Visit& visit);
// Those that exist, and those that hosts follow; at least "stable".
absl::StatusOr<std::set<std::string>> ChannelsInUse(const Call& call);

// The request that a page's fields make, and those fields again for its links.
v1::GetCoverageRequest CoverageRequestOf(const Request& fields,
                                         std::string channel);
void KeepFilter(const v1::GetCoverageRequest& request, Section body);

// cell_page.cc
absl::StatusOr<Response> CellPage(const Visit& visit);

// host_list_page.cc and host_page.cc
// What a host's row and its page both say.
void ShowHost(const Call& call, const v1::Host& host, Section section);
absl::StatusOr<Response> HostsPage(const Visit& visit);
absl::StatusOr<Response> HostPage(const Visit& visit);

// artifact_pages.cc
absl::StatusOr<Response> ArtifactsPage(const Visit& visit);
absl::StatusOr<Response> ArtifactPage(const Visit& visit);
absl::StatusOr<Response> ComparePage(const Visit& visit);
// {{>BUILD}}: the label, as a link if the catalog still has that artifact.
void ShowBuild(const Call& call, const std::string& id,
               const std::string& label, Section section);

// rollout_pages.cc
absl::StatusOr<Response> RolloutsPage(const Visit& visit);
// Repeats {{>HALT}} for each processor on which the rollout is halted.
void ShowHalts(const v1::Rollout& rollout, Section section);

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
