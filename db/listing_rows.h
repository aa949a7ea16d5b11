// The small part of the catalog that decides what hosts are offered. It is
// read whole, changed as a value, and saved by difference.

#ifndef GFXDEPOT_DB_LISTING_ROWS_H_
#define GFXDEPOT_DB_LISTING_ROWS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/sql/sql.h"
#include "policy/channel/listing.h"

namespace gfxdepot::db {

// Summaries never change, so those that `known` has are shared, not read.
absl::StatusOr<policy::Listing> LoadListing(Sql& sql,
                                            const policy::Listing& known = {});

// `before` must be what the catalog holds. Advances Counter::kListing.
absl::Status SaveListing(Sql& sql, const policy::Listing& before,
                         const policy::Listing& after);

// Rollouts change with each host's turn, so they can be read and written
// without the rest.
absl::StatusOr<std::vector<v1::Rollout>> LoadRollouts(Sql& sql);
absl::StatusOr<std::optional<v1::Rollout>> FindRollout(
    Sql& sql, const std::string& channel, const std::string& artifact_id);
// Advances no counter.
absl::Status SaveRollout(Sql& sql, const v1::Rollout& rollout);

absl::StatusOr<std::vector<v1::Pin>> LoadPins(Sql& sql);

// The ids of the artifacts whose sequence is above `sequence`.
absl::StatusOr<std::vector<std::string>> ArtifactsSince(Sql& sql,
                                                        int64_t sequence);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_LISTING_ROWS_H_
