// This replica's copy of what decides offers. It is only ever a cache: a few
// counters in the catalog say when it is out of date.

#ifndef GFXDEPOT_SERVER_BACKEND_SNAPSHOT_H_
#define GFXDEPOT_SERVER_BACKEND_SNAPSHOT_H_

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/digest.h"
#include "db/counters.h"
#include "db/sql/database.h"
#include "policy/channel/listing.h"
#include "policy/forecast.h"

namespace gfxdepot::server {

// What a check-in needs to know of a cohort, to see that nothing has changed.
struct CohortPlan {
  v1::CohortTraits traits;
  policy::Gating gating;
  // Of its offer, with every gate open.
  Digest offer_digest;
};

// About how much memory each takes.
size_t BytesOf(const CohortPlan& plan);
size_t BytesOf(const v1::Token& token);

// A thread-safe map for what is cheap to work out again. It starts over when
// it is full.
template <typename Key, typename Value>
class Memo {
 public:
  // Null if it is not known.
  std::shared_ptr<const Value> Find(const Key& key) const {
    const absl::MutexLock lock(&mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : found->second;
  }

  std::shared_ptr<const Value> Keep(const Key& key, Value value) {
    auto kept = std::make_shared<const Value>(std::move(value));
    const size_t bytes = kBytesOfEntry + BytesOf(*kept);
    const absl::MutexLock lock(&mutex_);
    if (bytes_ + bytes > kMaxBytes) {
      values_.clear();
      bytes_ = 0;
    }
    bytes_ += bytes;
    values_.insert_or_assign(key, kept);
    return kept;
  }

 private:
  static constexpr size_t kMaxBytes = size_t{64} << 20;
  static constexpr size_t kBytesOfEntry = 128;

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<Key, std::shared_ptr<const Value>> values_
      ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

struct Snapshot {
  db::Versions versions;
  // The turns and counts of its rollouts may be older than `rollouts`.
  std::shared_ptr<const policy::Listing> listing;
  // By channel and artifact id.
  std::map<std::pair<std::string, std::string>, v1::Rollout> rollouts;
  // By cohort id; as old as `listing`.
  std::shared_ptr<Memo<std::string, CohortPlan>> plans;
  // By the digest of their secrets.
  std::shared_ptr<Memo<Digest, v1::Token>> tokens;
};

// Thread-safe.
class SnapshotCache {
 public:
  explicit SnapshotCache(db::Database& catalog) : catalog_(catalog) {}

  // Includes all that any replica had committed when it was called.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Fresh();

  // What Fresh last gave, without waiting. Null if that was a failure.
  std::shared_ptr<const Snapshot> Recent() const;

 private:
  db::Database& catalog_;
  // Held while loading, so that one thread does it for all.
  absl::Mutex loading_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Snapshot> latest_ ABSL_GUARDED_BY(mutex_);
  bool reachable_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_BACKEND_SNAPSHOT_H_
