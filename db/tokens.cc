#include "db/tokens.h"

#include "db/counters.h"
#include "db/record.h"

namespace gfxdepot::db {

absl::Status AddToken(Sql& sql, const Digest& secret, const v1::Token& token) {
  return sql.Run(
      "INSERT INTO tokens VALUES ($1, $2, $3, $4)",
      {RawBytes{secret.bytes()}, token.host(), token.name(), Encode(token)});
}

absl::StatusOr<std::optional<v1::Token>> FindTokenBySecret(
    Sql& sql, const Digest& secret) {
  return QueryRecord<v1::Token>(
      sql, "SELECT record FROM tokens WHERE secret_digest = $1",
      {RawBytes{secret.bytes()}});
}

absl::StatusOr<std::optional<v1::Token>> FindToken(Sql& sql,
                                                   const std::string& name) {
  return QueryRecord<v1::Token>(
      sql, "SELECT record FROM tokens WHERE host = '' AND name = $1", {name});
}

absl::StatusOr<std::vector<v1::Token>> CredentialsOf(Sql& sql,
                                                     const std::string& host) {
  return QueryRecords<v1::Token>(
      sql,
      "SELECT record FROM tokens WHERE host = $1 AND host <> '' ORDER BY name",
      {host});
}

absl::StatusOr<std::vector<v1::Token>> ListTokens(Sql& sql,
                                                  const std::string& after_name,
                                                  int64_t limit) {
  return QueryRecords<v1::Token>(
      sql,
      "SELECT record FROM tokens WHERE host = '' AND name > $1 "
      "ORDER BY name LIMIT $2",
      {after_name, limit});
}

absl::Status RewriteToken(Sql& sql, const v1::Token& token) {
  return sql.Run("UPDATE tokens SET record = $3 WHERE host = $1 AND name = $2",
                 {token.host(), token.name(), Encode(token)});
}

absl::Status UpdateToken(Sql& sql, const v1::Token& token) {
  RETURN_IF_ERROR(RewriteToken(sql, token));
  return Advance(sql, Counter::kTokens).status();
}

absl::Status RemoveToken(Sql& sql, const v1::Token& token) {
  RETURN_IF_ERROR(sql.Run("DELETE FROM tokens WHERE host = $1 AND name = $2",
                          {token.host(), token.name()}));
  return Advance(sql, Counter::kTokens).status();
}

}  // namespace gfxdepot::db
