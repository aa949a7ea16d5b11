#include "server/access/access.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/message.h"
#include "db/tokens.h"
#include "policy/phrases.h"

namespace gfxdepot::server {
namespace {

struct Rule {
  bool met;
  const char* needed;
};

Rule RuleFor(Access access, const v1::Token& token) {
  const bool admin = token.role() == v1::ROLE_ADMIN;
  const bool publisher = admin || token.role() == v1::ROLE_PUBLISHER;
  const bool host = token.role() == v1::ROLE_HOST;
  switch (access) {
    case Access::kPublic:
    case Access::kVisit:
    case Access::kDownload:
      return {true, ""};
    case Access::kRead:
      return {publisher || token.role() == v1::ROLE_READER,
              "a reader's, a publisher's or an admin's token"};
    case Access::kPublish:
      return {publisher, "a publisher's or an admin's token"};
    case Access::kAdmin:
      return {admin, "an admin's token"};
    case Access::kEnroll:
      return {admin || (host && token.host().empty()),
              "a join token (`token create NAME --role host`)"};
    case Access::kCheckIn:
      return {host && !token.host().empty(),
              "a host's own credential, which Enroll gives"};
  }
  return {false, "an unknown right"};
}

absl::Status Refused(absl::string_view reason, absl::string_view message) {
  return WithReason(absl::UnauthenticatedError(message), reason);
}

bool HasExpired(const v1::Token& token, absl::Time now) {
  return token.has_expire_time() && ToTime(token.expire_time()) <= now;
}

// The caller, if its token is in memory.
std::optional<Call> Recall(Backend& backend, const Credentials& credentials) {
  auto snapshot = backend.snapshots().Recent();
  if (snapshot == nullptr || !credentials.secret) return std::nullopt;
  auto token = snapshot->tokens->Find(*credentials.secret);
  if (token == nullptr) return std::nullopt;
  return Call{backend, std::move(snapshot), std::move(token)};
}

absl::StatusOr<Call> Admit(Call call, Access access) {
  const v1::Token& token = *call.caller;
  const absl::Time now = call.backend.Now();
  if (HasExpired(token, now)) {
    return Refused("TOKEN_EXPIRED",
                   absl::StrCat("the token expired at ",
                                FormatTimestamp(token.expire_time()),
                                "; ask an admin for a new one"));
  }
  RETURN_IF_ERROR(call.backend.rate_limiter().Admit(token.id(), now));
  if (const Rule rule = RuleFor(access, token); !rule.met) {
    return WithReason(absl::PermissionDeniedError(absl::StrCat(
                          "this needs ", rule.needed, ", and \"", token.name(),
                          "\" has the role ", policy::InWords(token.role()))),
                      "WRONG_ROLE");
  }
  return call;
}

absl::Status CheckListed(
    const google::protobuf::RepeatedPtrField<std::string>& allowed,
    const std::string& wanted, absl::string_view kind) {
  if (wanted.empty() || allowed.empty() ||
      std::ranges::count(allowed, wanted) > 0) {
    return absl::OkStatus();
  }
  return WithReason(absl::PermissionDeniedError(absl::StrCat(
                        "this token may publish only ", kind, " ",
                        absl::StrJoin(allowed, ", "), ", not ", wanted)),
                    "OUT_OF_SCOPE");
}

}  // namespace

std::optional<Digest> BearerSecret(absl::string_view header) {
  constexpr absl::string_view kScheme = "bearer ";
  if (!absl::StartsWithIgnoreCase(header, kScheme)) return std::nullopt;
  return Digest::Of(absl::StripAsciiWhitespace(header.substr(kScheme.size())));
}

absl::StatusOr<Call> Authorize(Backend& backend, const Credentials& credentials,
                               Access access) {
  ASSIGN_OR_RETURN(auto snapshot, backend.snapshots().Fresh());
  std::shared_ptr<const v1::Token> token;
  if (credentials.secret) token = snapshot->tokens->Find(*credentials.secret);
  if (credentials.secret && token == nullptr) {
    ASSIGN_OR_RETURN(auto stored, backend.catalog().Read(db::FindTokenBySecret,
                                                         *credentials.secret));
    if (stored) {
      token = snapshot->tokens->Keep(*credentials.secret, *std::move(stored));
    }
  }
  if (token != nullptr) {
    auto call = Admit({backend, snapshot, std::move(token)}, access);
    const bool expired = absl::IsUnauthenticated(call.status());
    if (!expired || access != Access::kPublic) return call;
  }
  // A token that does not work is a mistake, which its owner should hear of.
  const bool visits = access == Access::kVisit && !credentials.secret;
  if (access != Access::kPublic && !visits) {
    return RefusalOf(backend, credentials);
  }
  RETURN_IF_ERROR(
      backend.rate_limiter().Admit(credentials.peer, backend.Now()));
  return Call{backend, std::move(snapshot), std::make_shared<v1::Token>()};
}

absl::Status NeedsToken() {
  return Refused("TOKEN_MISSING",
                 "this needs a token: give --token-file, or the header "
                 "\"authorization: Bearer TOKEN\". Only downloads of what a "
                 "public channel offers need none");
}

absl::Status RefusalOf(Backend& backend, const Credentials& credentials) {
  RETURN_IF_ERROR(
      backend.rate_limiter().Admit(credentials.peer, backend.Now()));
  return credentials.secret
             ? Refused("TOKEN_UNKNOWN",
                       "the server does not know this token; it may have been "
                       "revoked, so ask an admin for a new one")
             : NeedsToken();
}

std::optional<absl::StatusOr<Call>> AuthorizeFromMemory(
    Backend& backend, const Credentials& credentials, Access access) {
  std::optional<Call> call = Recall(backend, credentials);
  if (!call) return std::nullopt;
  return Admit(*std::move(call), access);
}

bool IsKnownToHave(Backend& backend, const Credentials& credentials,
                   Access access) {
  const std::optional<Call> call = Recall(backend, credentials);
  return call && !HasExpired(*call->caller, backend.Now()) &&
         RuleFor(access, *call->caller).met;
}

absl::Status CheckScope(const v1::Token& caller, const std::string& channel,
                        const std::string& name) {
  RETURN_IF_ERROR(CheckListed(caller.channels(), channel, "to"));
  return CheckListed(caller.libraries(), name, "the libraries");
}

absl::StatusOr<std::string> FindInScope(const v1::Token& caller,
                                        const policy::Listing& listing,
                                        const std::string& reference,
                                        const std::string& channel) {
  ASSIGN_OR_RETURN(std::string id, policy::FindArtifact(listing, reference));
  RETURN_IF_ERROR(
      CheckScope(caller, channel, listing.artifacts.at(id).summary->name()));
  return id;
}

absl::Status CheckIsAdmin(const v1::Token& caller, absl::string_view deed) {
  if (RuleFor(Access::kAdmin, caller).met) return absl::OkStatus();
  return WithReason(absl::PermissionDeniedError(absl::StrCat(
                        "only an admin may ", deed, ", and \"", caller.name(),
                        "\" has the role ", policy::InWords(caller.role()))),
                    "WRONG_ROLE");
}

bool IsVisitor(const v1::Token& caller) {
  return caller.role() == v1::ROLE_UNSPECIFIED;
}

bool MayRead(const v1::Token& caller) {
  return RuleFor(Access::kRead, caller).met;
}

}  // namespace gfxdepot::server
