#include <re2/re2.h>

#include <algorithm>

#include "base/status.h"
#include "db/sessions.h"
#include "server/access/access.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

Response Redirect(const std::string& target, const std::string& cookie) {
  Response response = Response::Text(303, "");
  response.headers = {{"Location", target}, {"Set-Cookie", cookie}};
  return response;
}

// A link from elsewhere must not make signing in lead to another site.
bool IsOwnPage(const std::string& target) {
  static const RE2 kPage(R"(/[a-z]*(\?[\w%&=+.:,@~*-]*)?)");
  return RE2::FullMatch(target, kPage);
}

}  // namespace

Response SignInForm(Backend& backend, const std::string& next,
                    absl::string_view problem) {
  const auto snapshot = backend.snapshots().Recent();
  const Page page("sign_in", "Sign in", {});
  page.body()
      .Set("NEXT", IsOwnPage(next) ? next : "/")
      .Show("IF_PROBLEM", !problem.empty())
      .SetProse("PROBLEM", Sentence(problem))
      .Show("PUBLIC",
            snapshot != nullptr &&
                std::ranges::any_of(
                    snapshot->listing->channels, [](const auto& channel) {
                      return channel.second.settings.public_downloads();
                    }));
  return page.Render();
}

absl::StatusOr<Response> SignInPage(const Visit& visit) {
  return SignInForm(visit.site.backend, "/", "");
}

absl::StatusOr<Response> SignIn(const Visit& visit) {
  Backend& backend = visit.site.backend;
  const Digest secret = Digest::Of(visit.request.Field("token"));
  std::string next = visit.request.Field("next");
  const absl::StatusOr<Call> call =
      Authorize(backend, {secret, visit.request.peer}, Access::kDownload);
  if (absl::IsUnauthenticated(call.status())) {
    Response form = SignInForm(backend, next, call.status().message());
    form.status = 401;
    return form;
  }
  RETURN_IF_ERROR(call.status());
  if (!IsOwnPage(next)) next = "/";
  return Redirect(
      MayRead(*call->caller) ? next : "/download",
      visit.site.sessions.Begin(secret, backend.Now(), visit.request.https));
}

absl::StatusOr<Response> SignOut(const Visit& visit) {
  const Sessions& sessions = visit.site.sessions;
  const absl::Time now = visit.site.backend.Now();
  if (const auto session = sessions.Find(visit.request.cookie, now)) {
    RETURN_IF_ERROR(visit.site.backend.catalog().Write([&](db::Sql& sql) {
      return db::EndSession(sql, session->id, session->expiry, now);
    }));
  }
  return Redirect("/sign-in", sessions.End(visit.request.https));
}

}  // namespace gfxdepot::server::web
