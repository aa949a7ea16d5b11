// What every handler works on. Handlers know nothing of gRPC or HTTP: each is a
// function from a Call and a request to a response, and may block.

#ifndef GFXDEPOT_SERVER_BACKEND_BACKEND_H_
#define GFXDEPOT_SERVER_BACKEND_BACKEND_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "base/digest.h"
#include "db/sql/database.h"
#include "proto/catalog.pb.h"
#include "server/backend/blobs.h"
#include "server/backend/health.h"
#include "server/backend/rate_limiter.h"
#include "server/backend/snapshot.h"
#include "store/store.h"

namespace gfxdepot::server {

struct Settings {
  // A host that is silent for longer no longer counts as live.
  absl::Duration live_window = absl::Hours(24 * 7);
  // How long a host's turn in a rollout lasts.
  absl::Duration turn_timeout = absl::Minutes(30);
  absl::Duration upload_lease = absl::Minutes(10);
  // Calls a second, for each token; 0 for no limit.
  int64_t rate_limit = 2000;
  std::function<absl::Time()> clock = absl::Now;
};

// What this process has done since it started, and is doing now.
struct Activity {
  std::atomic<int64_t> calls = 0;
  std::atomic<int64_t> failed_calls = 0;
  // Of pieces and manifests, as stored.
  std::atomic<int64_t> sent_bytes = 0;
  std::atomic<int64_t> received_bytes = 0;
  std::atomic<int64_t> waiting_hosts = 0;
};

// Thread-safe.
class Backend {
 public:
  Backend(std::unique_ptr<db::Database> catalog,
          std::unique_ptr<store::Store> store, Settings settings)
      : catalog_(std::move(catalog)),
        store_(std::move(store)),
        settings_(std::move(settings)),
        fences_(*catalog_),
        snapshots_(*catalog_),
        rate_limiter_(settings_.rate_limit) {}

  db::Database& catalog() { return *catalog_; }
  // Pieces and manifests are read and written through blobs().
  store::Store& store() { return *store_; }
  Fences& fences() { return fences_; }
  Blobs blobs() { return {fences_, *store_}; }
  Health& health() { return health_; }
  SnapshotCache& snapshots() { return snapshots_; }
  RateLimiter& rate_limiter() { return rate_limiter_; }
  Activity& activity() { return activity_; }
  const Settings& settings() const { return settings_; }
  absl::Time Now() const { return settings_.clock(); }

  // Differs between processes.
  const std::string& instance_id() const { return instance_id_; }

  // Check-ins are noted here, and written to the catalog in batches.
  void NoteSeen(const std::string& host) {
    const absl::Time now = Now();
    const absl::MutexLock lock(&mutex_);
    seen_[host] = now;
  }
  std::map<std::string, absl::Time> TakeSeen() {
    const absl::MutexLock lock(&mutex_);
    return std::exchange(seen_, {});
  }

 private:
  const std::unique_ptr<db::Database> catalog_;
  const std::unique_ptr<store::Store> store_;
  const Settings settings_;
  Fences fences_;
  Health health_;
  SnapshotCache snapshots_;
  RateLimiter rate_limiter_;
  Activity activity_;
  const std::string instance_id_ = RandomHex(8);
  absl::Mutex mutex_;
  std::map<std::string, absl::Time> seen_ ABSL_GUARDED_BY(mutex_);
};

// One call by someone who has been let in; see access.h.
struct Call {
  const policy::Listing& listing() const { return *snapshot->listing; }

  Backend& backend;
  // As of the start of the call.
  std::shared_ptr<const Snapshot> snapshot;
  // Never null. It has no role where no token was needed or given.
  std::shared_ptr<const v1::Token> caller;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_BACKEND_BACKEND_H_
