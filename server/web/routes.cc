#include "server/web/routes.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "db/sessions.h"
#include "server/web/assets.h"
#include "server/web/page.h"

namespace gfxdepot::server::web {
namespace {

Response Asset(std::string type, absl::string_view content) {
  return {.type = std::move(type),
          .body = std::string(content),
          .headers = {{"Cache-Control", "max-age=600"}}};
}

absl::StatusOr<Response> Style(const Visit&) {
  return Asset("text/css; charset=utf-8", StyleCss());
}

absl::StatusOr<Response> Icon(const Visit&) {
  return Asset("image/svg+xml", IconSvg());
}

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/", Access::kRead, CoveragePage},
    {"GET", "/coverage", Access::kRead, CellPage},
    {"GET", "/hosts", Access::kRead, HostsPage},
    {"GET", "/host", Access::kRead, HostPage},
    {"GET", "/artifacts", Access::kRead, ArtifactsPage},
    {"GET", "/artifact", Access::kRead, ArtifactPage},
    {"GET", "/compare", Access::kRead, ComparePage},
    {"GET", "/rollouts", Access::kRead, RolloutsPage},
    {"GET", "/metrics", Access::kRead, Metrics},
    {"GET", "/download", Access::kDownload, DownloadPage, true},
    {"POST", "/download", Access::kDownload, DownloadPage, true},
    {"GET", "/download.zip", Access::kDownload, DownloadZip, true},
    {"GET", "/sign-in", Access::kPublic, SignInPage},
    {"POST", "/sign-in", Access::kPublic, SignIn},
    {"POST", "/sign-out", Access::kPublic, SignOut},
    {"GET", "/healthz", Access::kPublic, Readiness},
    {"GET", "/style.css", Access::kPublic, Style},
    {"GET", "/icon.svg", Access::kPublic, Icon},
});

absl::StatusOr<Call> Admit(Website& site, const Route& route,
                           const Request& request) {
  // It must not wait for the catalog.
  if (route.handler == Readiness) {
    return Call{site.backend, nullptr, std::make_shared<v1::Token>()};
  }
  Credentials credentials = {BearerSecret(request.authorization), request.peer};
  const auto session = site.sessions.Find(request.cookie, site.backend.Now());
  if (!credentials.secret && session) {
    ASSIGN_OR_RETURN(const bool ended, site.backend.catalog().Read(
                                           db::HasSessionEnded, session->id));
    if (!ended) credentials.secret = session->secret;
  }
  if (route.opens_with_channel) {
    auto call = Authorize(site.backend, credentials, Access::kPublic);
    if (!call.ok() || AsksForPublicChannel(*call, request)) return call;
  }
  return Authorize(site.backend, credentials, route.access);
}

struct Failure {
  int status;
  absl::string_view title;
};

Failure FailureOf(const absl::Status& status) {
  if (ReasonOf(status) == "CANNOT_RESUME") return {409, "Download it again"};
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kOutOfRange:
      return {400, "That will not work"};
    case absl::StatusCode::kUnauthenticated:
      return {401, "Sign in"};
    case absl::StatusCode::kPermissionDenied:
      return {403, "Not permitted"};
    case absl::StatusCode::kNotFound:
      return {404, "Not found"};
    case absl::StatusCode::kResourceExhausted:
      return {429, "Too much at once"};
    case absl::StatusCode::kUnavailable:
      return {503, "Try again later"};
    default:
      return {500, "The server failed"};
  }
}

Response Refuse(Website& site, const Request& request, const v1::Token& caller,
                const absl::Status& status) {
  const Failure failure = FailureOf(status);
  std::string message(status.message());
  if (failure.status >= 500 && ReasonOf(status) != "TOO_MANY_DOWNLOADS") {
    LogWarning(absl::StrCat(request.method, " ", request.path, ": ", message));
    // It may name the server's files and its database.
    if (!MayRead(caller)) message = "the server's log has the cause";
  }
  Response response;
  if (!request.from_browser) {
    response = Response::Text(failure.status, Printable(message) + "\n");
  } else if (failure.status == 401) {
    response = SignInForm(site.backend, request.target,
                          ReasonOf(status) == "TOKEN_MISSING" ? "" : message);
  } else {
    Page page("failure", failure.title, caller);
    page.body()
        .SetProse("MESSAGE", Sentence(message))
        .Show("READER", MayRead(caller));
    response = page.Render();
  }
  response.status = failure.status;
  if (failure.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

}  // namespace

absl::Span<const Route> Routes() { return kRoutes; }

Response Dispatch(Website& site, const Request& request) {
  const auto route = std::ranges::find_if(kRoutes, [&](const Route& one) {
    return one.method == request.method && one.path == request.path;
  });
  if (route == kRoutes.end()) {
    // Who asks decides where the page leads on to.
    const auto call = Admit(site, {{}, {}, Access::kPublic, nullptr}, request);
    return Refuse(site, request, call.ok() ? *call->caller : v1::Token(),
                  absl::NotFoundError("there is no such page"));
  }
  if (request.method == "POST" && request.foreign) {
    return Refuse(site, request, {},
                  absl::PermissionDeniedError(
                      "another site sent this form; use this server's own"));
  }
  const absl::StatusOr<Call> call = Admit(site, *route, request);
  if (!call.ok()) return Refuse(site, request, {}, call.status());
  absl::StatusOr<Response> response = route->handler({site, *call, request});
  if (response.ok()) return *std::move(response);
  return Refuse(site, request, *call->caller, response.status());
}

}  // namespace gfxdepot::server::web
