#include "base/text.h"
#include "db/hosts.h"
#include "db/switches.h"
#include "db/uploads.h"
#include "policy/channel/listing.h"
#include "policy/phrases.h"
#include "server/backend/change.h"
#include "server/upkeep/sweep.h"
#include "server/upkeep/upkeep_handlers.h"

namespace gfxdepot::server {
namespace {

absl::Status Retire(Edit& edit, v1::CollectGarbageResponse& response) {
  RETURN_IF_ERROR(db::CloseExpiredUploads(edit.sql, edit.now));
  RETURN_IF_ERROR(db::DropOldSwitches(edit.sql, edit.now));
  ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(edit.sql, ""));
  const auto plan = policy::PlanRetention(edit.listing, cohorts, edit.now);
  for (const auto& [channel, id, deleted] : plan) {
    const v1::ArtifactSummary& summary = *edit.listing.artifacts.at(id).summary;
    auto& retired = *response.add_retired();
    retired.set_artifact_id(id);
    retired.set_name(summary.name());
    retired.set_version(summary.version());
    retired.set_channel(channel);
    retired.set_deleted(deleted);
    edit.listing.channels.at(channel).publications.erase(id);
    edit.listing.channels.at(channel).rollouts.erase(id);
    RETURN_IF_ERROR(db::Audit(
        edit.sql,
        {edit.deed.actor, deleted ? "delete" : "withdraw",
         policy::BuildLabel(summary), "by the retention rules of " + channel},
        edit.now));
  }
  for (const auto& [channel, id, deleted] : plan) {
    if (deleted) policy::RemoveArtifact(edit.listing, id);
  }
  edit.deed.action = "collect garbage";
  edit.deed.detail = Count(plan.size(), "artifact") + " retired";
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
    const Call& call, const v1::CollectGarbageRequest& request) {
  v1::CollectGarbageResponse response;
  v1::ChangeOptions options;
  options.set_validate_only(request.validate_only());
  // Retention keeps all that live hosts have or would choose.
  options.set_force(true);
  RETURN_IF_ERROR(ApplyChange(call, options, [&](Edit& edit) {
                    return Retire(edit, response);
                  }).status());
  RETURN_IF_ERROR(SweepStore(call.backend, request.validate_only(), response));
  if (!request.validate_only()) {
    RETURN_IF_ERROR(
        call.backend.store().RemoveDrafts(call.backend.Now() - absl::Hours(1)));
  }
  return response;
}

}  // namespace gfxdepot::server
