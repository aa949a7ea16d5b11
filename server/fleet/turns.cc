#include "server/fleet/turns.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "db/audit.h"
#include "db/listing_rows.h"
#include "policy/phrases.h"

namespace gfxdepot::server {
namespace {

using Progress = v1::ProcessorRollout;

// The processors that are halted or open. Only these stages change offers.
std::map<std::string, Progress::Stage> SettledStages(
    const v1::Rollout& rollout) {
  std::map<std::string, Progress::Stage> stages;
  for (const Progress& progress : rollout.processors()) {
    const Progress::Stage stage = policy::StageOf(progress);
    if (stage == Progress::HALTED || stage == Progress::OPEN) {
      stages[progress.processor()] = stage;
    }
  }
  return stages;
}

absl::Status SaveTurns(db::Sql& sql, const v1::Rollout& rollout) {
  RETURN_IF_ERROR(db::SaveRollout(sql, rollout));
  return db::Advance(sql, db::Counter::kTurns).status();
}

absl::Status SaveVerdicts(db::Sql& sql, const v1::Rollout& before,
                          const v1::Rollout& after, absl::Time now) {
  RETURN_IF_ERROR(SaveTurns(sql, after));
  auto old_stages = SettledStages(before);
  if (SettledStages(after) == old_stages) return absl::OkStatus();
  for (const Progress& progress : after.processors()) {
    if (progress.halt_reason().empty() ||
        old_stages[progress.processor()] == Progress::HALTED) {
      continue;
    }
    RETURN_IF_ERROR(db::Audit(
        sql,
        {"gfxdepot", "halt",
         policy::BuildLabel(after.name(), after.version(), after.artifact_id()),
         absl::StrCat(progress.processor(), " in ", after.channel(), ": ",
                      progress.halt_reason())},
        now));
  }
  return db::Advance(sql, db::Counter::kListing).status();
}

}  // namespace

absl::StatusOr<bool> TryTakeTurn(Backend& backend, const std::string& channel,
                                 const policy::Gate& gate,
                                 const std::string& host) {
  return backend.catalog().Write([&](db::Sql& sql) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(auto rollout,
                     db::FindRollout(sql, channel, gate.artifact_id));
    if (!rollout) return false;
    const policy::Admission admission = policy::Admit(*rollout, gate, host);
    if (admission == policy::Admission::kMayTakeTurn) {
      policy::TakeTurn(gate, host,
                       backend.Now() + backend.settings().turn_timeout,
                       *rollout);
      RETURN_IF_ERROR(SaveTurns(sql, *rollout));
    }
    return admission != policy::Admission::kMustWait;
  });
}

absl::Status RecordVerdicts(db::Sql& sql, const std::string& host,
                            const v1::CohortTraits& before,
                            const v1::CohortTraits& after, absl::Time now) {
  std::set<std::string> judged;
  for (const auto& verdict : after.verdicts()) {
    if (Digest::FromHex(verdict.artifact_id()).ok()) {
      judged.insert(verdict.artifact_id());
    }
  }
  for (const std::string& id : judged) {
    ASSIGN_OR_RETURN(const auto old, db::FindRollout(sql, after.channel(), id));
    if (!old) continue;
    v1::Rollout rollout = *old;
    if (policy::CountVerdicts(host, before, after, rollout)) {
      RETURN_IF_ERROR(SaveVerdicts(sql, *old, rollout, now));
    }
  }
  return absl::OkStatus();
}

absl::Status ExpireTurns(Backend& backend) {
  ASSIGN_OR_RETURN(const auto snapshot, backend.snapshots().Fresh());
  const auto expire = [&backend](v1::Rollout& rollout) {
    return policy::ExpireTurns(backend.Now(), backend.settings().turn_timeout,
                               rollout);
  };
  for (const auto& [key, known] : snapshot->rollouts) {
    if (v1::Rollout trial = known; !expire(trial)) continue;
    RETURN_IF_ERROR(backend.catalog().Write([&](db::Sql& sql) -> absl::Status {
      ASSIGN_OR_RETURN(auto rollout,
                       db::FindRollout(sql, key.first, key.second));
      return rollout && expire(*rollout) ? SaveTurns(sql, *rollout)
                                         : absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::server
