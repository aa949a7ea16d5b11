// Handlers that make and end tokens and the credentials of hosts.

#ifndef GFXDEPOT_SERVER_ACCESS_TOKEN_HANDLERS_H_
#define GFXDEPOT_SERVER_ACCESS_TOKEN_HANDLERS_H_

#include "os/file.h"
#include "proto/admin.pb.h"
#include "proto/hosts.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::CreateTokenResponse> CreateToken(
    const Call& call, const v1::CreateTokenRequest& request);

absl::StatusOr<v1::ListTokensResponse> ListTokens(
    const Call& call, const v1::ListTokensRequest& request);

absl::StatusOr<v1::Token> ExpireToken(const Call& call,
                                      const v1::ExpireTokenRequest& request);

absl::StatusOr<v1::Token> RevokeToken(const Call& call,
                                      const v1::RevokeTokenRequest& request);

absl::StatusOr<v1::EnrollResponse> Enroll(const Call& call,
                                          const v1::EnrollRequest& request);

// Makes the token named "admin" anew and writes its secret to `file`. Unless
// `replace`, only in a catalog that has no token. Returns whether it did.
absl::StatusOr<bool> IssueAdminToken(Backend& backend, const Path& file,
                                     bool replace);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_ACCESS_TOKEN_HANDLERS_H_
