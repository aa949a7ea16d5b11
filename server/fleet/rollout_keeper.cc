#include "server/fleet/rollout_keeper.h"

#include <algorithm>
#include <utility>

#include "base/message.h"
#include "db/hosts.h"
#include "db/listing_rows.h"
#include "db/rollout_hosts.h"
#include "policy/channel/progress.h"
#include "server/fleet/ledger.h"
#include "server/fleet/reports.h"

namespace gfxdepot::server {
namespace {

// Each record as it is, and as it should be.
using Changes = std::vector<std::pair<v1::RolloutHost, v1::RolloutHost>>;

bool HasClocksRunning(const v1::Rollout& rollout) {
  return rollout.state() != v1::Rollout::ABORTED &&
         (policy::IsUnderWay(rollout) ||
          std::ranges::any_of(rollout.processors(), [](const auto& progress) {
            return progress.soaking_hosts() > 0 || !progress.trying().empty();
          }));
}

absl::StatusOr<Changes> ChangesDue(db::Sql& sql, const v1::Rollout& rollout,
                                   const policy::Timing& timing) {
  ASSIGN_OR_RETURN(const auto due, db::RecordsDue(sql, rollout, timing));
  Changes changes;
  for (const auto& [record, last_seen, cohort_id] : due) {
    v1::RolloutHost after = policy::AfterTime(record, last_seen, timing);
    // One that is back with the build has no news to report.
    if (record.state() == v1::RolloutHost::SILENT) {
      ASSIGN_OR_RETURN(const auto traits, db::LoadTraits(sql, cohort_id));
      after = policy::AfterNews(record, {traits}, rollout, timing);
    }
    if (after.state() != record.state()) changes.emplace_back(record, after);
  }
  return changes;
}

absl::StatusOr<std::vector<std::string>> UnsettledChannels(
    db::Sql& sql, const policy::Listing& known, absl::Time now) {
  ASSIGN_OR_RETURN(policy::Listing listing, db::LoadListing(sql, known));
  std::vector<std::string> names;
  for (const auto& [name, channel] : listing.channels) {
    if (channel.rollouts.empty()) continue;
    ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(sql, name));
    if (policy::SettleRollouts(name, cohorts, now, listing)) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace

absl::Status RolloutKeeper::Tend() {
  ASSIGN_OR_RETURN(const auto snapshot, backend_.snapshots().Fresh());
  if (snapshot->rollouts.empty()) return absl::OkStatus();
  for (const auto& [key, rollout] : snapshot->rollouts) {
    if (!HasClocksRunning(rollout)) continue;
    RETURN_IF_ERROR(EndTurns(*snapshot->listing, rollout));
  }
  // That runs the planner for each cohort.
  if (backend_.Now() < settle_time_ + absl::Seconds(1)) return absl::OkStatus();
  settle_time_ = backend_.Now();
  return SettleAll();
}

absl::Status RolloutKeeper::EndTurns(const policy::Listing& listing,
                                     const v1::Rollout& rollout) {
  const policy::Timing timing = TimingOf(backend_, listing, rollout.channel());
  ASSIGN_OR_RETURN(const Changes seen,
                   backend_.catalog().Read(ChangesDue, rollout, timing));
  if (seen.empty()) return absl::OkStatus();
  // No host is silent whose check-in has only not been written down.
  RETURN_IF_ERROR(RecordLiveness(backend_));
  return backend_.catalog().Write([&](db::Sql& sql) -> absl::Status {
    ASSIGN_OR_RETURN(auto ledger, Ledger::Open(sql, rollout.channel(),
                                               rollout.artifact_id(), timing));
    if (!ledger || ledger->frozen()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Changes changes,
                     ChangesDue(sql, ledger->rollout(), timing));
    for (const auto& [before, after] : changes) {
      RETURN_IF_ERROR(ledger->Replace(before, after));
    }
    return absl::OkStatus();
  });
}

absl::Status RolloutKeeper::SettleAll() {
  ASSIGN_OR_RETURN(const auto snapshot, backend_.snapshots().Fresh());
  ASSIGN_OR_RETURN(auto ids, backend_.catalog().Read(db::LiveCohortIds));
  if (snapshot->versions == versions_ && ids == cohort_ids_) return {};
  const policy::Listing& known = *snapshot->listing;
  const absl::Time now = backend_.Now();
  ASSIGN_OR_RETURN(const auto channels,
                   backend_.catalog().Read(UnsettledChannels, known, now));
  for (const std::string& channel : channels) {
    RETURN_IF_ERROR(backend_.catalog().Write(Settle, known, channel, now));
  }
  versions_ = snapshot->versions;
  cohort_ids_ = std::move(ids);
  return absl::OkStatus();
}

}  // namespace gfxdepot::server
