#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "db/hosts.h"
#include "db/listing_rows.h"
#include "db/rollout_hosts.h"
#include "policy/channel/progress.h"
#include "policy/channel/rollout.h"
#include "server/access/access.h"
#include "server/backend/change.h"
#include "server/backend/request.h"
#include "server/fleet/fleet_handlers.h"

namespace gfxdepot::server {
namespace {

// Rises with the time of creation.
std::string KeyOf(const v1::Rollout& rollout) {
  return absl::StrFormat("%012d %s %s", rollout.create_time().seconds(),
                         rollout.artifact_id(), rollout.channel());
}

absl::StatusOr<std::vector<v1::Rollout>> LoadDescribed(
    db::Sql& sql, const Call& call, const std::string& only_channel) {
  ASSIGN_OR_RETURN(const auto listing, db::LoadListing(sql, call.listing()));
  std::vector<v1::Rollout> rollouts;
  for (const auto& [name, channel] : listing.channels) {
    if (channel.rollouts.empty() ||
        (!only_channel.empty() && name != only_channel)) {
      continue;
    }
    ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(sql, name));
    std::ranges::move(
        policy::DescribeRollouts(listing, name, cohorts, call.backend.Now()),
        std::back_inserter(rollouts));
  }
  return rollouts;
}

// Ends a pause, or else gives each halted processor a new canary.
absl::Status Resume(db::Sql& sql, v1::Rollout& rollout) {
  if (!rollout.paused()) {
    ASSIGN_OR_RETURN(const auto records, db::RecordsAgainst(sql, rollout));
    for (const auto& forgiven : policy::ResumeHalted(records, rollout)) {
      RETURN_IF_ERROR(
          db::SaveRolloutHost(sql, db::NoRecord(rollout, forgiven.host())));
    }
  }
  rollout.clear_paused();
  if (policy::IsUnderWay(rollout)) policy::SetUnderWay(rollout);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<v1::Rollout>> AllRollouts(
    const Call& call, const std::string& channel) {
  ASSIGN_OR_RETURN(auto rollouts,
                   call.backend.catalog().Read(LoadDescribed, call, channel));
  std::ranges::sort(rollouts, std::greater(), KeyOf);
  return rollouts;
}

absl::StatusOr<v1::ListRolloutsResponse> ListRollouts(
    const Call& call, const v1::ListRolloutsRequest& request) {
  ASSIGN_OR_RETURN(const ListPage page, ListPage::Of(request));
  ASSIGN_OR_RETURN(auto rollouts, AllRollouts(call, request.channel()));
  std::erase_if(rollouts, [&](const v1::Rollout& rollout) {
    return !page.after().empty() && KeyOf(rollout) >= page.after();
  });
  v1::ListRolloutsResponse response;
  response.set_next_page_token(page.Trim(rollouts, KeyOf));
  response.mutable_rollouts()->Assign(rollouts.begin(), rollouts.end());
  return response;
}

absl::StatusOr<v1::ChangeResponse> SteerRollout(
    const Call& call, const v1::SteerRolloutRequest& request) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(request.channel()));
  if (request.action() == v1::SteerRolloutRequest::RESUME) {
    RETURN_IF_ERROR(CheckIsAdmin(*call.caller, "resume a rollout"));
  }
  v1::ChangeOptions options = request.options();
  // A pause takes from no host what it has.
  if (request.action() == v1::SteerRolloutRequest::PAUSE) {
    options.set_force(true);
  }
  return ApplyChange(call, options, [&](Edit& edit) -> absl::Status {
    ASSIGN_OR_RETURN(
        const std::string id,
        FindInScope(*call.caller, edit.listing, request.artifact(), channel));
    policy::ListedChannel& listed = edit.listing.channels[channel];
    if (!listed.rollouts.contains(id) || !listed.publications.contains(id)) {
      return absl::NotFoundError(
          absl::StrCat("no rollout of that artifact is going on in ", channel,
                       "; see `rollout list`, or start one with `promote`"));
    }
    v1::Rollout& rollout = listed.rollouts.at(id);
    switch (request.action()) {
      case v1::SteerRolloutRequest::PAUSE:
        edit.Describe("pause", id, "in " + channel);
        rollout.set_paused(true);
        policy::SetUnderWay(rollout);
        return absl::OkStatus();
      case v1::SteerRolloutRequest::RESUME:
        edit.Describe("resume", id, "in " + channel);
        return Resume(edit.sql, rollout);
      case v1::SteerRolloutRequest::ABORT:
        edit.Describe("abort", id, "in " + channel);
        policy::End(v1::Rollout::ABORTED, edit.now, rollout);
        Unpublish(edit, id, channel);
        return absl::OkStatus();
      default:
        return absl::InvalidArgumentError("give PAUSE, RESUME or ABORT");
    }
  });
}

}  // namespace gfxdepot::server
