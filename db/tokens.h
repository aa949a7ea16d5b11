// Tokens, by the SHA-256 of their secrets. A host's credential is named by its
// host and its root's key, and every other token by its name.

#ifndef GFXDEPOT_DB_TOKENS_H_
#define GFXDEPOT_DB_TOKENS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/digest.h"
#include "db/sql/sql.h"
#include "proto/catalog.pb.h"

namespace gfxdepot::db {

absl::Status AddToken(Sql& sql, const Digest& secret, const v1::Token& token);

absl::StatusOr<std::optional<v1::Token>> FindTokenBySecret(
    Sql& sql, const Digest& secret);

absl::StatusOr<std::optional<v1::Token>> FindToken(Sql& sql,
                                                   const std::string& name);

// That of its first root comes first.
absl::StatusOr<std::vector<v1::Token>> CredentialsOf(Sql& sql,
                                                     const std::string& host);

// Without the credentials of hosts.
absl::StatusOr<std::vector<v1::Token>> ListTokens(Sql& sql,
                                                  const std::string& after_name,
                                                  int64_t limit);

// For a change that no cached copy needs. It advances no counter.
absl::Status RewriteToken(Sql& sql, const v1::Token& token);

// Both advance Counter::kTokens.
absl::Status UpdateToken(Sql& sql, const v1::Token& token);
absl::Status RemoveToken(Sql& sql, const v1::Token& token);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_TOKENS_H_
