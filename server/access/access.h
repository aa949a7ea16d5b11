// Who is calling, and whether they may.

#ifndef GFXDEPOT_SERVER_ACCESS_ACCESS_H_
#define GFXDEPOT_SERVER_ACCESS_ACCESS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/digest.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// What a call or a page needs. An admin has all but kCheckIn.
enum class Access {
  // No token.
  kPublic,
  // Any token, or none: the handler then keeps to what is public (IsVisitor).
  kVisit,
  // Any token.
  kDownload,
  // A reader or a publisher.
  kRead,
  kPublish,
  kAdmin,
  // A join token.
  kEnroll,
  // A host's own credential.
  kCheckIn,
};

struct Credentials {
  // Of the token's secret, if one came.
  std::optional<Digest> secret;
  // The caller's address without its port.
  std::string peer;
};

// From an authorization header, "Bearer SECRET".
std::optional<Digest> BearerSecret(absl::string_view header);

// Lets the caller in, with a fresh snapshot. kUnauthenticated for a missing,
// unknown or expired token, kPermissionDenied for a wrong role, and
// kResourceExhausted past the rate limit.
absl::StatusOr<Call> Authorize(Backend& backend, const Credentials& credentials,
                               Access access);

// kUnauthenticated, with the reason TOKEN_MISSING.
absl::Status NeedsToken();

// Why a caller with no valid token is refused. It never blocks.
absl::Status RefusalOf(Backend& backend, const Credentials& credentials);

// Authorize from memory alone, so it never blocks; nullopt if that is too
// little. Its snapshot may lag another replica's changes by a moment.
std::optional<absl::StatusOr<Call>> AuthorizeFromMemory(
    Backend& backend, const Credentials& credentials, Access access);

// Whether memory alone shows a valid token with that right. No call is counted.
bool IsKnownToHave(Backend& backend, const Credentials& credentials,
                   Access access);

// kPermissionDenied if a publisher's limits exclude the channel or the name.
// An empty name is not checked.
absl::Status CheckScope(const v1::Token& caller, const std::string& channel,
                        const std::string& name);

// The id of the artifact that `reference` names, if the caller may change its
// place in that channel.
absl::StatusOr<std::string> FindInScope(const v1::Token& caller,
                                        const policy::Listing& listing,
                                        const std::string& reference,
                                        const std::string& channel);

// kPermissionDenied, with the reason WRONG_ROLE, unless the caller is an admin.
// `deed` is "resume a rollout".
absl::Status CheckIsAdmin(const v1::Token& caller, absl::string_view deed);

// Whether the caller was let in with no token.
bool IsVisitor(const v1::Token& caller);

// Whether the caller may see the fleet.
bool MayRead(const v1::Token& caller);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_ACCESS_ACCESS_H_
