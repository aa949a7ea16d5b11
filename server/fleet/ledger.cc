#include "server/fleet/ledger.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "db/audit.h"
#include "db/counters.h"
#include "db/hosts.h"
#include "db/listing_rows.h"
#include "db/rollout_hosts.h"
#include "policy/channel/progress.h"
#include "policy/phrases.h"
#include "server/access/identity.h"

namespace gfxdepot::server {
namespace {

using Progress = v1::ProcessorRollout;

std::vector<Progress> NewHalts(const v1::Rollout& before,
                               const v1::Rollout& after) {
  std::vector<Progress> halts;
  for (const Progress& progress : after.processors()) {
    if (progress.halt_reason() !=
        policy::ProgressOf(before, progress.processor()).halt_reason()) {
      halts.push_back(progress);
    }
  }
  return halts;
}

// Once a processor is open, its counts change no host's turn.
bool ConcernsTurns(const v1::RolloutHost& before, const v1::RolloutHost& after,
                   const policy::Passage& passage) {
  policy::ProcessorNames processors(before.processors().begin(),
                                    before.processors().end());
  processors.insert(after.processors().begin(), after.processors().end());
  return before.state() == v1::RolloutHost::TRYING || before.has_turn() ||
         after.state() == v1::RolloutHost::TRYING ||
         policy::ReachOn(passage, processors, !after.skips_validation()) !=
             policy::Reach::kOpen;
}

}  // namespace

policy::Timing TimingOf(const Backend& backend, const policy::Listing& listing,
                        const std::string& channel) {
  const auto listed = listing.channels.find(channel);
  return {backend.Now(), backend.settings().turn_timeout,
          absl::Seconds(listed == listing.channels.end()
                            ? 0
                            : listed->second.settings.soak_seconds())};
}

absl::StatusOr<std::optional<Ledger>> Ledger::Open(
    db::Sql& sql, const std::string& channel, const std::string& artifact_id,
    const policy::Timing& timing) {
  ASSIGN_OR_RETURN(auto rollout, db::FindRollout(sql, channel, artifact_id));
  if (!rollout) return std::nullopt;
  return Ledger(sql, *std::move(rollout), timing);
}

absl::StatusOr<v1::RolloutHost> Ledger::Find(const std::string& host) const {
  return db::FindRolloutHost(*sql_, rollout_, host);
}

bool Ledger::WouldHalt(const v1::RolloutHost& before,
                       const v1::RolloutHost& after) const {
  if (after.state() != v1::RolloutHost::FAILED) return false;
  v1::Rollout trial = rollout_;
  policy::Recount(before, after, timing_, trial);
  return !NewHalts(rollout_, trial).empty();
}

absl::Status Ledger::Replace(const v1::RolloutHost& before,
                             const v1::RolloutHost& after) {
  if (StableBytes(before) == StableBytes(after)) return absl::OkStatus();
  const v1::Rollout old = rollout_;
  policy::Recount(before, after, timing_, rollout_);
  RETURN_IF_ERROR(db::SaveRolloutHost(*sql_, after));
  RETURN_IF_ERROR(db::SaveRollout(*sql_, rollout_));
  for (const Progress& halt : NewHalts(old, rollout_)) {
    RETURN_IF_ERROR(db::Audit(
        *sql_,
        {"gfxdepot", "halt",
         policy::BuildLabel(old.name(), old.version(), old.artifact_id()),
         absl::StrCat(halt.processor(), " in ", old.channel(), ": ",
                      halt.halt_reason())},
        timing_.now));
  }
  const policy::Passage passage = policy::PassageOf(old);
  if (policy::PassageOf(rollout_) != passage) {
    return db::Advance(*sql_, db::Counter::kListing).status();
  }
  if (!ConcernsTurns(before, after, passage)) return absl::OkStatus();
  return db::Advance(*sql_, db::Counter::kTurns).status();
}

absl::Status Ledger::Replace(const v1::RolloutHost& before,
                             v1::RolloutHost after, const v1::Token& root) {
  if (StableBytes(before) == StableBytes(after)) return absl::OkStatus();
  after.set_further_root(IsFurtherRoot(root) ? root.name() : "");
  return Replace(before, after);
}

bool IsAbout(const v1::RolloutHost& record, const v1::Token& root) {
  return record.further_root() == (IsFurtherRoot(root) ? root.name() : "");
}

absl::Status Settle(db::Sql& sql, const policy::Listing& known,
                    const std::string& channel, absl::Time now) {
  ASSIGN_OR_RETURN(const policy::Listing before, db::LoadListing(sql, known));
  ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(sql, channel));
  policy::Listing after = before;
  if (!policy::SettleRollouts(channel, cohorts, now, after)) return {};
  return db::SaveListing(sql, before, after);
}

}  // namespace gfxdepot::server
