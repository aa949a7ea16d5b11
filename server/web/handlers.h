// The handlers that routes.cc lists. Each makes one page or file from what the
// server's handlers answer, and changes nothing.

#ifndef GFXDEPOT_SERVER_WEB_HANDLERS_H_
#define GFXDEPOT_SERVER_WEB_HANDLERS_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "server/web/visit.h"

namespace gfxdepot::server::web {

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

// download.cc
absl::StatusOr<Response> DownloadPage(const Visit& visit);
absl::StatusOr<Response> DownloadZip(const Visit& visit);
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
absl::StatusOr<Response> Health(const Visit& visit);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_HANDLERS_H_
