#include "server/backend/snapshot.h"

#include "db/listing_rows.h"

namespace gfxdepot::server {

absl::StatusOr<std::shared_ptr<const Snapshot>> SnapshotCache::Fresh() {
  const absl::StatusOr<db::Versions> versions = catalog_.Read(db::ReadVersions);
  {
    const std::lock_guard lock(mutex_);
    reachable_ = versions.ok() && reachable_;
    RETURN_IF_ERROR(versions.status());
    if (reachable_ && latest_->versions == *versions) return latest_;
  }
  const std::lock_guard loading(loading_);
  auto snapshot = catalog_.Read([this](db::Sql& sql) { return Reload(sql); });
  const std::lock_guard lock(mutex_);
  reachable_ = snapshot.ok();
  if (snapshot.ok()) latest_ = *snapshot;
  return snapshot;
}

std::shared_ptr<const Snapshot> SnapshotCache::Recent() const {
  const std::lock_guard lock(mutex_);
  return reachable_ ? latest_ : nullptr;
}

// Only a holder of `loading_` replaces `latest_`, so it may read it freely.
absl::StatusOr<std::shared_ptr<const Snapshot>> SnapshotCache::Reload(
    db::Sql& sql) {
  ASSIGN_OR_RETURN(const db::Versions versions, db::ReadVersions(sql));
  if (latest_ != nullptr && latest_->versions == versions) return latest_;
  const bool first = latest_ == nullptr;
  auto snapshot = std::make_shared<Snapshot>();
  snapshot->versions = versions;

  if (first || latest_->versions.listing != versions.listing) {
    ASSIGN_OR_RETURN(
        policy::Listing listing,
        first ? db::LoadListing(sql) : db::LoadListing(sql, *latest_->listing));
    snapshot->listing = std::make_shared<policy::Listing>(std::move(listing));
    snapshot->plans = std::make_shared<Memo<std::string, CohortPlan>>();
  } else {
    snapshot->listing = latest_->listing;
    snapshot->plans = latest_->plans;
  }
  snapshot->tokens = first || latest_->versions.tokens != versions.tokens
                         ? std::make_shared<Memo<Digest, v1::Token>>()
                         : latest_->tokens;
  ASSIGN_OR_RETURN(const auto rollouts, db::LoadRollouts(sql));
  for (const v1::Rollout& rollout : rollouts) {
    snapshot->rollouts[{rollout.channel(), rollout.artifact_id()}] = rollout;
  }
  return snapshot;
}

}  // namespace gfxdepot::server
