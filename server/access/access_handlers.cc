#include "server/access/access_handlers.h"

#include "absl/strings/str_cat.h"
#include "artifact/manifest.h"
#include "db/audit.h"
#include "db/tokens.h"
#include "policy/phrases.h"
#include "server/backend/request.h"

namespace gfxdepot::server {
namespace {

constexpr int64_t kLongestLifetimeSeconds = int64_t{100} * 365 * 86'400;
// A join token is copied to every machine and image, and needed only once.
constexpr int64_t kJoinTokenSeconds = int64_t{30} * 86'400;

std::string NewSecret() { return "gfxd_" + RandomHex(32); }

absl::Status SetLifetime(int64_t seconds, absl::Time now, v1::Token& token) {
  if (seconds < 0 || seconds > kLongestLifetimeSeconds) {
    return absl::InvalidArgumentError("a lifetime is from 0 to 100 years");
  }
  *token.mutable_expire_time() = ToTimestamp(now + absl::Seconds(seconds));
  return absl::OkStatus();
}

absl::Status CheckWanted(const v1::Token& wanted) {
  RETURN_IF_ERROR(CheckIdentifier("token", wanted.name()));
  if (wanted.role() == v1::ROLE_UNSPECIFIED ||
      !v1::Role_IsValid(wanted.role())) {
    return absl::InvalidArgumentError(
        "give a role: admin, publisher, reader or host");
  }
  if (wanted.role() != v1::ROLE_PUBLISHER &&
      wanted.libraries_size() + wanted.channels_size() > 0) {
    return absl::InvalidArgumentError(
        "only a publisher's token can be limited to libraries and channels");
  }
  if (wanted.may_reclaim() && wanted.role() != v1::ROLE_HOST) {
    return absl::InvalidArgumentError("only a join token can reclaim a name");
  }
  for (const std::string& name : wanted.libraries()) {
    RETURN_IF_ERROR(artifact::CheckName(name));
  }
  for (const std::string& name : wanted.channels()) {
    RETURN_IF_ERROR(CheckIdentifier("channel", name));
  }
  return absl::OkStatus();
}

// Runs `change` on the named token, and logs it as `action`.
absl::StatusOr<v1::Token> ChangeToken(
    const Call& call, const std::string& name, const char* action,
    absl::FunctionRef<absl::Status(db::Sql&, v1::Token&)> change) {
  RETURN_IF_ERROR(CheckIdentifier("token", name));
  return call.backend.catalog().Write(
      [&](db::Sql& sql) -> absl::StatusOr<v1::Token> {
        ASSIGN_OR_RETURN(auto token, db::FindToken(sql, name));
        if (!token) {
          return absl::NotFoundError(absl::StrCat("no token is named \"", name,
                                                  "\"; see `token list`"));
        }
        RETURN_IF_ERROR(change(sql, *token));
        RETURN_IF_ERROR(db::Audit(sql, {call.caller->name(), action, name},
                                  call.backend.Now()));
        return *token;
      });
}

}  // namespace

v1::Token NewToken(const std::string& name, v1::Role role, absl::Time now) {
  v1::Token token;
  token.set_id(RandomHex(8));
  token.set_name(name);
  token.set_role(role);
  *token.mutable_create_time() = ToTimestamp(now);
  return token;
}

absl::StatusOr<v1::CreateTokenResponse> CreateToken(
    const Call& call, const v1::CreateTokenRequest& request) {
  const v1::Token& wanted = request.token();
  RETURN_IF_ERROR(CheckWanted(wanted));
  const absl::Time now = call.backend.Now();
  v1::CreateTokenResponse response;
  response.set_secret(NewSecret());
  v1::Token& token = *response.mutable_token();
  token = NewToken(wanted.name(), wanted.role(), now);
  *token.mutable_libraries() = wanted.libraries();
  *token.mutable_channels() = wanted.channels();
  token.set_may_reclaim(wanted.may_reclaim());
  if (request.lifetime_seconds() != 0) {
    if (request.never_expires()) {
      return absl::InvalidArgumentError(
          "a token has a lifetime or never expires; ask for one of the two");
    }
    RETURN_IF_ERROR(SetLifetime(request.lifetime_seconds(), now, token));
  } else if (token.role() == v1::ROLE_HOST && !request.never_expires()) {
    RETURN_IF_ERROR(SetLifetime(kJoinTokenSeconds, now, token));
  }
  RETURN_IF_ERROR(
      call.backend.catalog().Write([&](db::Sql& sql) -> absl::Status {
        ASSIGN_OR_RETURN(const auto taken, db::FindToken(sql, token.name()));
        if (taken) {
          return absl::AlreadyExistsError(
              absl::StrCat("a token is named \"", token.name(),
                           "\" already; revoke it, or choose another name"));
        }
        RETURN_IF_ERROR(
            db::AddToken(sql, Digest::Of(response.secret()), token));
        return db::Audit(sql,
                         {call.caller->name(), "create token", token.name(),
                          policy::InWords(token.role())},
                         now);
      }));
  return response;
}

absl::StatusOr<v1::ListTokensResponse> ListTokens(
    const Call& call, const v1::ListTokensRequest& request) {
  ASSIGN_OR_RETURN(const ListPage page, ListPage::Of(request));
  ASSIGN_OR_RETURN(
      auto tokens,
      call.backend.catalog().Read(db::ListTokens, page.after(), page.limit()));
  v1::ListTokensResponse response;
  response.set_next_page_token(
      page.Trim(tokens, [](const v1::Token& token) { return token.name(); }));
  response.mutable_tokens()->Assign(tokens.begin(), tokens.end());
  return response;
}

absl::StatusOr<v1::Token> ExpireToken(const Call& call,
                                      const v1::ExpireTokenRequest& request) {
  return ChangeToken(call, request.name(), "expire token",
                     [&](db::Sql& sql, v1::Token& token) {
                       RETURN_IF_ERROR(SetLifetime(request.lifetime_seconds(),
                                                   call.backend.Now(), token));
                       return db::UpdateToken(sql, token);
                     });
}

absl::StatusOr<v1::Token> RevokeToken(const Call& call,
                                      const v1::RevokeTokenRequest& request) {
  return ChangeToken(call, request.name(), "revoke token", db::RemoveToken);
}

absl::StatusOr<bool> IssueAdminToken(Backend& backend, const Path& file,
                                     bool replace) {
  return backend.catalog().Write([&](db::Sql& sql) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const auto any, db::ListTokens(sql, "", 1));
    if (!any.empty() && !replace) return false;
    const v1::Token token = NewToken("admin", v1::ROLE_ADMIN, backend.Now());
    const std::string secret = NewSecret();
    RETURN_IF_ERROR(db::RemoveToken(sql, token));
    RETURN_IF_ERROR(db::AddToken(sql, Digest::Of(secret), token));
    RETURN_IF_ERROR(db::Audit(
        sql, {"gfxdepot", "create token", "admin", "from the data folder"},
        backend.Now()));
    // The file comes first: a token that nobody has would lock all out.
    RETURN_IF_ERROR(
        WriteFileDurably(file, secret + "\n", FileAccess::kPrivate));
    return true;
  });
}

absl::StatusOr<v1::ListAuditEventsResponse> ListAuditEvents(
    const Call& call, const v1::ListAuditEventsRequest& request) {
  ASSIGN_OR_RETURN(const ListPage page, ListPage::Of(request));
  ASSIGN_OR_RETURN(auto events,
                   call.backend.catalog().Read(db::ListAuditEvents,
                                               page.before(), page.limit()));
  v1::ListAuditEventsResponse response;
  response.set_next_page_token(page.Trim(
      events, [](const auto& event) { return std::to_string(event.id()); }));
  response.mutable_events()->Assign(events.begin(), events.end());
  return response;
}

}  // namespace gfxdepot::server
