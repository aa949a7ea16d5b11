// Handlers of tokens, of the credentials of hosts, and of the audit log.

#ifndef GFXDEPOT_SERVER_ACCESS_ACCESS_HANDLERS_H_
#define GFXDEPOT_SERVER_ACCESS_ACCESS_HANDLERS_H_

#include "os/file.h"
#include "proto/admin.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// With a new id, and no limits.
v1::Token NewToken(const std::string& name, v1::Role role, absl::Time now);

absl::StatusOr<v1::CreateTokenResponse> CreateToken(
    const Call& call, const v1::CreateTokenRequest& request);

absl::StatusOr<v1::ListTokensResponse> ListTokens(
    const Call& call, const v1::ListTokensRequest& request);

absl::StatusOr<v1::Token> ExpireToken(const Call& call,
                                      const v1::ExpireTokenRequest& request);

absl::StatusOr<v1::Token> RevokeToken(const Call& call,
                                      const v1::RevokeTokenRequest& request);

// Makes the token named "admin" anew and writes its secret to `file`. Unless
// `replace`, only in a catalog that has no token. Returns whether it did.
absl::StatusOr<bool> IssueAdminToken(Backend& backend, const Path& file,
                                     bool replace);

absl::StatusOr<v1::ListAuditEventsResponse> ListAuditEvents(
    const Call& call, const v1::ListAuditEventsRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_ACCESS_ACCESS_HANDLERS_H_
