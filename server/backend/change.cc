#include "server/backend/change.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/message.h"
#include "base/status.h"
#include "db/counters.h"
#include "db/hosts.h"
#include "db/listing_rows.h"
#include "db/rollout_hosts.h"
#include "policy/channel/progress.h"
#include "policy/channel/rollout.h"
#include "policy/fleet.h"
#include "policy/phrases.h"
#include "policy/resolve.h"

namespace gfxdepot::server {
namespace {

// Fails the transaction on purpose, to undo it.
constexpr char kHeldBack[] = "HELD_BACK";

auto BlocksOf(const policy::Shortlist& builds) {
  std::map<std::string, std::vector<policy::Exclusion>> blocks;
  for (const auto& build : builds) {
    blocks[build.artifact->id()] = build.exclusions;
  }
  return blocks;
}

// Settles the rollouts of each channel that has changed, and adds the impact.
absl::Status FollowUp(const policy::Listing& before, Edit& edit) {
  for (const auto& [name, channel] : edit.listing.channels) {
    const policy::Stock had = policy::ChannelStock(before, name);
    policy::Stock has = policy::ChannelStock(edit.listing, name);
    if (had.builds == has.builds && had.signatures == has.signatures &&
        BlocksOf(had.bygone) == BlocksOf(has.bygone) &&
        StableBytes(had.rules) == StableBytes(has.rules)) {
      continue;
    }
    ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(edit.sql, name));
    if (policy::SettleRollouts(name, cohorts, edit.now, edit.listing)) {
      has = policy::ChannelStock(edit.listing, name);
    }
    RETURN_IF_ERROR(AddImpact(name, cohorts, had, has, edit.response));
  }
  return absl::OkStatus();
}

v1::Rollout NewRollout(const v1::ArtifactSummary& artifact,
                       const std::string& channel, absl::Time now) {
  v1::Rollout rollout;
  rollout.set_channel(channel);
  rollout.set_artifact_id(artifact.id());
  rollout.set_name(artifact.name());
  rollout.set_version(artifact.version());
  rollout.set_state(v1::Rollout::RUNNING);
  *rollout.mutable_create_time() = ToTimestamp(now);
  return rollout;
}

}  // namespace

void Edit::Describe(std::string action, const std::string& artifact_id,
                    std::string detail) {
  deed.action = std::move(action);
  deed.subject = policy::BuildLabel(*listing.artifacts.at(artifact_id).summary);
  deed.detail = std::move(detail);
}

absl::StatusOr<v1::ChangeResponse> ApplyChange(
    const Call& call, const v1::ChangeOptions& options,
    absl::FunctionRef<absl::Status(Edit&)> edit) {
  v1::ChangeResponse response;
  const absl::Status status =
      call.backend.catalog().Write([&](db::Sql& sql) -> absl::Status {
        ASSIGN_OR_RETURN(const policy::Listing before,
                         db::LoadListing(sql, call.listing()));
        policy::Listing after = before;
        db::Deed deed{call.caller->name(), ""};
        Edit context{sql, after, deed, response, call.backend.Now()};
        RETURN_IF_ERROR(edit(context));
        RETURN_IF_ERROR(FollowUp(before, context));
        if (options.validate_only() ||
            (response.needs_force() && !options.force())) {
          return WithReason(absl::AbortedError(""), kHeldBack);
        }
        if (response.needs_force()) deed.detail += " (forced)";
        RETURN_IF_ERROR(db::SaveListing(sql, before, after));
        return db::Audit(sql, deed, context.now);
      });
  if (ReasonOf(status) != kHeldBack) RETURN_IF_ERROR(status);
  response.set_applied(status.ok());
  return response;
}

absl::Status AddImpact(const std::string& channel,
                       absl::Span<const v1::Cohort> cohorts,
                       const policy::Stock& before, const policy::Stock& after,
                       v1::ChangeResponse& response,
                       const policy::PinnedVersions* pins) {
  ASSIGN_OR_RETURN(const v1::Impact more,
                   policy::ImpactOf(cohorts, before, after, pins));
  auto& impacts = *response.mutable_impacts();
  const auto known =
      std::ranges::find(impacts, channel, &v1::ChannelImpact::channel);
  v1::ChannelImpact& entry = known == impacts.end() ? *impacts.Add() : *known;
  entry.set_channel(channel);
  v1::Impact& impact = *entry.mutable_impact();
  impact.set_losing_hosts(impact.losing_hosts() + more.losing_hosts());
  impact.mutable_effects()->MergeFrom(more.effects());
  std::sort(impact.mutable_effects()->begin(), impact.mutable_effects()->end(),
            [](const v1::Effect& a, const v1::Effect& b) {
              return std::tuple(a.kind(), a.library(), a.processor()) <
                     std::tuple(b.kind(), b.library(), b.processor());
            });
  if (impact.losing_hosts() > 0) response.set_needs_force(true);
  return absl::OkStatus();
}

absl::Status Publish(Edit& edit, const std::string& artifact_id,
                     const std::string& channel, bool skip_rollout) {
  edit.Describe(edit.deed.action, artifact_id, "to " + channel);
  policy::ListedChannel& listed = edit.listing.channels[channel];
  listed.settings.set_name(channel);
  const bool is_new = !listed.publications.contains(artifact_id);
  if (is_new || skip_rollout) listed.rollouts.erase(artifact_id);
  if (!is_new) return absl::OkStatus();

  ASSIGN_OR_RETURN(const int64_t sequence,
                   db::Advance(edit.sql, db::Counter::kSequence));
  listed.publications[artifact_id] = {sequence, edit.now};
  if (skip_rollout) return absl::OkStatus();
  const policy::ListedArtifact& artifact =
      edit.listing.artifacts.at(artifact_id);
  ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(edit.sql, channel));
  const auto tables = policy::TablesFor(edit.listing.rules);
  if (!policy::ReplacesAnything(artifact, cohorts, *tables)) {
    return absl::OkStatus();
  }
  listed.rollouts[artifact_id] =
      NewRollout(*artifact.summary, channel, edit.now);
  edit.response.set_rollout_started(true);
  return db::ClearRolloutHosts(edit.sql, channel, artifact_id);
}

bool Unpublish(Edit& edit, const std::string& artifact_id,
               const std::string& channel) {
  policy::ListedChannel& listed = edit.listing.channels[channel];
  if (const auto rollout = listed.rollouts.find(artifact_id);
      rollout != listed.rollouts.end() && policy::IsUnderWay(rollout->second)) {
    policy::End(v1::Rollout::ABORTED, edit.now, rollout->second);
  }
  return listed.publications.erase(artifact_id) > 0;
}

}  // namespace gfxdepot::server
