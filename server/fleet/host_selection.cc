#include "server/fleet/host_selection.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "artifact/manifest.h"
#include "base/message.h"
#include "gpu/target.h"
#include "policy/channel/progress.h"
#include "policy/fleet.h"
#include "policy/phrases.h"
#include "server/backend/request.h"

namespace gfxdepot::server {
namespace {

using Request = v1::ListHostsRequest;
using Ids = std::set<std::string>;

absl::StatusOr<std::optional<db::HostFilter::Installed>> InstalledOf(
    const Request& request, absl::Time now) {
  if (request.installed().empty()) {
    if (!request.has_at_time()) return std::nullopt;
    return absl::InvalidArgumentError(
        "a time needs a build to ask about; give --installed NAME=VERSION");
  }
  RETURN_IF_ERROR(CheckText("the build", request.installed(), 512));
  std::pair<std::string, std::string> build =
      absl::StrSplit(request.installed(), absl::MaxSplits('=', 1));
  absl::AsciiStrToLower(&build.first);
  RETURN_IF_ERROR(artifact::CheckName(build.first));
  const absl::Time since =
      request.has_at_time() ? ToTime(request.at_time()) : now;
  return db::HostFilter::Installed{
      build.first, build.second, since,
      since + absl::Seconds(std::max<int64_t>(request.at_span_seconds(), 0))};
}

absl::StatusOr<db::HostFilter> FilterOf(const v1::ListHostsRequest& request,
                                        absl::Time now) {
  db::HostFilter filter;
  RETURN_IF_ERROR(CheckCount("labels", request.labels_size(), 32));
  for (const std::string& label : request.labels()) {
    RETURN_IF_ERROR(CheckLabel(label));
    filter.labels.push_back(label);
  }
  if (!request.processor().empty()) {
    ASSIGN_OR_RETURN(const auto target,
                     gpu::Target::Parse(request.processor()));
    filter.processor = target.processor().name();
  }
  if (!request.channel().empty()) {
    ASSIGN_OR_RETURN(filter.channel, ChannelName(request.channel()));
  }
  RETURN_IF_ERROR(CheckText("a part of a name", request.name_part(), 253));
  filter.name_part = request.name_part();
  filter.live = request.live() || !request.cohort_ids().empty();
  ASSIGN_OR_RETURN(filter.installed, InstalledOf(request, now));
  if (request.seen_within_seconds() > 0) {
    filter.seen_since = now - absl::Seconds(request.seen_within_seconds());
  }
  if (request.silent_for_seconds() > 0) {
    filter.seen_before = now - absl::Seconds(request.silent_for_seconds());
  }
  RETURN_IF_ERROR(CheckCount("cohorts", request.cohort_ids_size(), kMaxBatch));
  for (const std::string& id : request.cohort_ids()) {
    RETURN_IF_ERROR(Digest::FromHex(id).status());
    if (!filter.cohort_ids) filter.cohort_ids.emplace();
    filter.cohort_ids->insert(id);
  }
  return filter;
}

void Narrow(Ids ids, db::HostFilter& filter) {
  if (filter.cohort_ids) {
    std::erase_if(ids,
                  [&](auto& id) { return !filter.cohort_ids->contains(id); });
  }
  filter.cohort_ids = std::move(ids);
}

absl::Status NoSuchCount(Request::Count count, absl::string_view whole,
                         absl::string_view known) {
  return absl::InvalidArgumentError(
      absl::StrCat(whole, " counts its hosts as ", known,
                   count == Request::COUNT_UNSPECIFIED
                       ? "; give one of those"
                       : ", and none as " + policy::InWords(count)));
}

// Nothing if a cell has no such count.
std::optional<bool> Counts(const v1::CohortCoverage& cell,
                           Request::Count count) {
  switch (count) {
    case Request::COUNT_UNSPECIFIED:
      return true;
    case Request::PROVEN:
      return cell.proven();
    case Request::FAILED:
      return cell.failed();
    case Request::UNCOVERED:
      return cell.uncovered();
    case Request::BROKEN:
      return cell.broken();
    case Request::BLOCKED:
      return cell.blocked();
    case Request::WAITING:
      return cell.waiting();
    default:
      return std::nullopt;
  }
}

bool IsInCell(const policy::Share& share, const Request& request,
              Request::Count count) {
  const std::string group = request.gap() ? std::string() : request.group();
  if (count == Request::COUNT_UNSPECIFIED && group.empty() &&
      (request.library().empty() || request.gap())) {
    return true;
  }
  // A library's own column comes before those of an artifact of its name.
  const auto is_named = [&](const auto& entry) {
    return absl::EqualsIgnoreCase(entry.first.second, request.library());
  };
  const bool has_column = std::ranges::any_of(share.cells, is_named);
  return std::ranges::any_of(share.cells, [&](const auto& entry) {
    return (!has_column || is_named(entry)) &&
           Counts(entry.second, count).value_or(false) &&
           (group.empty() || policy::GroupOf(entry.second) == group);
  });
}

// Empty if it has none of those that are asked for.
std::string GapReason(const policy::Share& share, const Request& request) {
  for (const v1::CoverageGap& gap : share.gaps) {
    if (!request.group().empty() && gap.group() != request.group()) continue;
    return gap.name().empty()
               ? gap.reason()
               : absl::StrCat("no ", gap.name(), ": ", gap.reason());
  }
  return "";
}

absl::Status SelectByCoverage(absl::Span<const v1::Cohort> cohorts,
                              const Request& request, Stocks& stocks,
                              HostSelection& selection) {
  const Request::Count count =
      request.rollout().empty() ? request.count() : Request::COUNT_UNSPECIFIED;
  if (!Counts({}, count)) {
    return NoSuchCount(count, "a cell",
                       "proven, failed, uncovered, broken, blocked or waiting");
  }
  v1::CoverageFilter filter;
  filter.set_library(request.library());
  filter.set_os(request.os());
  filter.set_rocm_version(request.rocm_version());
  filter.set_family(request.family());
  // A row also has the hosts that cannot use their GPU.
  filter.set_processor(std::exchange(selection.filter.processor, ""));
  std::map<std::string, std::vector<v1::Cohort>> by_channel;
  for (const v1::Cohort& cohort : cohorts) {
    by_channel[cohort.traits().channel()].push_back(cohort);
  }
  Ids ids;
  for (const auto& [channel, members] : by_channel) {
    ASSIGN_OR_RETURN(const auto shares,
                     policy::SharesOf(members, stocks.Of(channel), filter));
    for (const policy::Share& share : shares) {
      const std::string gap = request.gap() ? GapReason(share, request) : "";
      if (gap.empty() == request.gap() || !IsInCell(share, request, count)) {
        continue;
      }
      ids.insert(share.cohort_id);
      selection.gap_reasons[share.cohort_id] = gap;
    }
  }
  selection.filter.live = true;
  Narrow(std::move(ids), selection.filter);
  return absl::OkStatus();
}

absl::Status SelectByRollout(db::Sql& sql, const policy::Listing& listing,
                             const Request& request, db::HostFilter& filter) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(request.channel()));
  ASSIGN_OR_RETURN(const std::string id,
                   policy::FindArtifact(listing, request.rollout()));
  if (!listing.channels.contains(channel) ||
      !listing.channels.at(channel).rollouts.contains(id)) {
    return absl::NotFoundError(
        absl::StrCat("that artifact has had no rollout in ", channel,
                     "; see `rollout list`"));
  }
  // A host stays in the count if it changes its channel or its GPU.
  filter.channel.clear();
  const std::string processor = std::exchange(filter.processor, "");
  const Request::Count count = request.count();
  if (v1::RolloutHost::State state{};
      v1::RolloutHost::State_Parse(Request::Count_Name(count), &state)) {
    filter.record = {channel, id, state, processor};
    return absl::OkStatus();
  }
  if (count != Request::WAITING && count != Request::UPDATED) {
    return NoSuchCount(count, "a rollout",
                       "updated, waiting, trying, soaking, passed, unproven, "
                       "failed or silent");
  }
  ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(sql, channel));
  const policy::RolloutCohorts found = policy::CohortsOf(
      listing, listing.channels.at(channel).rollouts.at(id), cohorts);
  Ids ids;
  for (const auto& [one, members] :
       count == Request::WAITING ? found.waiting : found.updated) {
    if (!processor.empty() && one != processor) continue;
    for (const v1::Cohort* cohort : members) ids.insert(cohort->id());
  }
  filter.live = true;
  Narrow(std::move(ids), filter);
  return absl::OkStatus();
}

bool AsksOfCoverage(const Request& request) {
  return request.gap() || !request.library().empty() || !request.os().empty() ||
         !request.rocm_version().empty() || !request.family().empty() ||
         !request.group().empty() ||
         (request.rollout().empty() &&
          (request.count() != Request::COUNT_UNSPECIFIED ||
           (request.live() && !request.processor().empty())));
}

}  // namespace

const policy::Stock& Stocks::Of(const std::string& channel) {
  const auto [entry, added] = stocks_.try_emplace(channel);
  if (added) entry->second = policy::ChannelStock(listing_, channel);
  return entry->second;
}

absl::StatusOr<HostSelection> SelectHosts(db::Sql& sql, const Call& call,
                                          const Request& request,
                                          Stocks& stocks) {
  HostSelection selection;
  db::HostFilter& filter = selection.filter;
  ASSIGN_OR_RETURN(filter, FilterOf(request, call.backend.Now()));
  const bool by_state = request.state() != v1::Host::STATE_UNSPECIFIED;
  std::vector<v1::Cohort> cohorts;
  if (by_state || AsksOfCoverage(request)) {
    ASSIGN_OR_RETURN(cohorts, db::LoadCohorts(sql, filter.channel));
  }
  if (!request.rollout().empty()) {
    RETURN_IF_ERROR(SelectByRollout(sql, call.listing(), request, filter));
  }
  if (AsksOfCoverage(request)) {
    RETURN_IF_ERROR(SelectByCoverage(cohorts, request, stocks, selection));
  }
  if (!by_state) return selection;
  Ids ids;
  for (const v1::Cohort& cohort : cohorts) {
    if (policy::StateOf(cohort, stocks.Of(cohort.traits().channel())) ==
        request.state()) {
      ids.insert(cohort.id());
    }
  }
  Narrow(std::move(ids), filter);
  return selection;
}

}  // namespace gfxdepot::server
