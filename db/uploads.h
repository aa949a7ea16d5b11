// Uploads in progress, and the digests that they keep from collection.

#ifndef GFXDEPOT_DB_UPLOADS_H_
#define GFXDEPOT_DB_UPLOADS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "base/digest.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {

// A backup is an upload that `claims_all`.
absl::Status OpenUpload(Sql& sql, const std::string& id, bool claims_all,
                        absl::Time until);

// Renews the lease and claims `digests`, in one row. kFailedPrecondition if the
// upload is closed. One whose lease ran out is good until it is closed.
absl::Status RenewUpload(Sql& sql, const std::string& id,
                         absl::Span<const Digest> digests, absl::Time until);

absl::Status CloseUpload(Sql& sql, const std::string& id);

absl::Status CloseExpiredUploads(Sql& sql, absl::Time now);

struct Claims {
  bool all = false;
  std::vector<Digest> digests;
};

// The claims made after Counter::kSequence had the value `sequence`.
absl::StatusOr<Claims> ClaimsSince(Sql& sql, int64_t sequence);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_UPLOADS_H_
