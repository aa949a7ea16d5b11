#include "server/backend/snapshot.h"

#include "db/listing_rows.h"

namespace gfxdepot::server {
namespace {

absl::StatusOr<std::shared_ptr<const Snapshot>> Reload(
    db::Sql& sql, const std::shared_ptr<const Snapshot>& latest) {
  ASSIGN_OR_RETURN(const db::Versions versions, db::ReadVersions(sql));
  if (latest != nullptr && latest->versions == versions) return latest;
  const bool first = latest == nullptr;
  auto snapshot = std::make_shared<Snapshot>();
  snapshot->versions = versions;

  if (first || latest->versions.listing != versions.listing) {
    ASSIGN_OR_RETURN(
        policy::Listing listing,
        first ? db::LoadListing(sql) : db::LoadListing(sql, *latest->listing));
    snapshot->listing = std::make_shared<policy::Listing>(std::move(listing));
    snapshot->plans = std::make_shared<Memo<std::string, CohortPlan>>();
  } else {
    snapshot->listing = latest->listing;
    snapshot->plans = latest->plans;
  }
  snapshot->tokens = first || latest->versions.tokens != versions.tokens
                         ? std::make_shared<Memo<Digest, v1::Token>>()
                         : latest->tokens;
  ASSIGN_OR_RETURN(const auto rollouts, db::LoadRollouts(sql));
  for (const v1::Rollout& rollout : rollouts) {
    snapshot->rollouts[{rollout.channel(), rollout.artifact_id()}] = rollout;
  }
  return snapshot;
}

}  // namespace

size_t BytesOf(const CohortPlan& plan) {
  // For an id and a few processors.
  constexpr size_t kBytesOfGate = 256;
  return plan.traits.SpaceUsedLong() +
         kBytesOfGate * (plan.gating.gates.size() + plan.gating.closed.size());
}

size_t BytesOf(const v1::Token& token) { return token.SpaceUsedLong(); }

absl::StatusOr<std::shared_ptr<const Snapshot>> SnapshotCache::Fresh() {
  const absl::StatusOr<db::Versions> versions = catalog_.Read(db::ReadVersions);
  {
    const absl::MutexLock lock(&mutex_);
    reachable_ = versions.ok() && reachable_;
    RETURN_IF_ERROR(versions.status());
    if (reachable_ && latest_->versions == *versions) return latest_;
  }
  const absl::MutexLock loading(&loading_);
  absl::ReleasableMutexLock reading(&mutex_);
  const std::shared_ptr<const Snapshot> old = latest_;
  reading.Release();
  auto snapshot = catalog_.Read(Reload, old);
  const absl::MutexLock lock(&mutex_);
  reachable_ = snapshot.ok();
  if (snapshot.ok()) latest_ = *snapshot;
  return snapshot;
}

std::shared_ptr<const Snapshot> SnapshotCache::Recent() const {
  const absl::MutexLock lock(&mutex_);
  return reachable_ ? latest_ : nullptr;
}

}  // namespace gfxdepot::server
