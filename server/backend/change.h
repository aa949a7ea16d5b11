// The one way in which the listing changes: in a transaction, with its impact
// worked out, and with a line in the audit log.

#ifndef GFXDEPOT_SERVER_BACKEND_CHANGE_H_
#define GFXDEPOT_SERVER_BACKEND_CHANGE_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "db/audit.h"
#include "policy/fleet.h"
#include "proto/artifacts.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

struct Edit {
  // Fills in the deed, for one that concerns an artifact.
  void Describe(std::string action, const std::string& artifact_id,
                std::string detail);

  db::Sql& sql;
  // As the catalog has it now; the edit changes it.
  policy::Listing& listing;
  // The edit says what it did. The actor is filled in.
  db::Deed& deed;
  v1::ChangeResponse& response;
  absl::Time now;
};

// Undoes all that `edit` did if it fails, if the options ask only for the
// impact, or if a live host would lose coverage without `force`.
absl::StatusOr<v1::ChangeResponse> ApplyChange(
    const Call& call, const v1::ChangeOptions& options,
    absl::FunctionRef<absl::Status(Edit&)> edit);

// Adds to the response what the step from one stock to another does. See
// policy::ImpactOf for `pins`.
absl::Status AddImpact(const std::string& channel,
                       absl::Span<const v1::Cohort> cohorts,
                       const policy::Stock& before, const policy::Stock& after,
                       v1::ChangeResponse& response,
                       const policy::PinnedVersions* pins = nullptr);

// Puts an artifact in a channel, with a rollout if it replaces anything.
absl::Status Publish(Edit& edit, const std::string& artifact_id,
                     const std::string& channel, bool skip_rollout);

// Takes it out again, which aborts a rollout that is under way. False if it is
// not there.
bool Unpublish(Edit& edit, const std::string& artifact_id,
               const std::string& channel);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_BACKEND_CHANGE_H_
