#include "db/uploads.h"

#include "base/status.h"
#include "db/counters.h"

namespace gfxdepot::db {

absl::Status OpenUpload(Sql& sql, const std::string& id, bool claims_all,
                        absl::Time until) {
  return sql.Run("INSERT INTO uploads VALUES ($1, $2, $3)",
                 {id, int64_t{claims_all}, absl::ToUnixSeconds(until)});
}

absl::Status RenewUpload(Sql& sql, const std::string& id,
                         absl::Span<const Digest> digests, absl::Time until) {
  ASSIGN_OR_RETURN(
      const Rows renewed,
      sql.Query(
          "UPDATE uploads SET expire_time = $2 WHERE id = $1 RETURNING id",
          {id, absl::ToUnixSeconds(until)}));
  if (renewed.empty()) {
    return WithReason(
        absl::FailedPreconditionError(
            "the upload is closed, or was silent for too long; upload again, "
            "and only what is missing will be sent"),
        "UPLOAD_CLOSED");
  }
  if (digests.empty()) return absl::OkStatus();
  RawBytes joined;
  for (const Digest& digest : digests) joined.bytes += digest.bytes();
  ASSIGN_OR_RETURN(const int64_t sequence, Advance(sql, Counter::kSequence));
  return sql.Run("INSERT INTO claims VALUES ($1, $2, $3)",
                 {sequence, id, std::move(joined)});
}

absl::Status CloseUpload(Sql& sql, const std::string& id) {
  return sql.Run("DELETE FROM uploads WHERE id = $1", {id});
}

absl::Status CloseExpiredUploads(Sql& sql, absl::Time now) {
  return sql.Run("DELETE FROM uploads WHERE expire_time <= $1",
                 {absl::ToUnixSeconds(now)});
}

absl::StatusOr<Claims> ClaimsSince(Sql& sql, int64_t sequence) {
  ASSIGN_OR_RETURN(const Rows backups,
                   sql.Query("SELECT 1 FROM uploads WHERE claims_all = 1", {}));
  Claims claims{.all = !backups.empty(), .digests = {}};
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query("SELECT digests FROM claims WHERE id > $1", {sequence}));
  for (const Row& row : rows) {
    const absl::string_view joined = row.Bytes(0);
    for (size_t at = 0; at < joined.size(); at += Digest::kSize) {
      ASSIGN_OR_RETURN(const Digest digest,
                       Digest::FromBytes(joined.substr(at, Digest::kSize)));
      claims.digests.push_back(digest);
    }
  }
  return claims;
}

}  // namespace gfxdepot::db
