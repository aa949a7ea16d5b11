// What this replica last found out about itself, so that a question about its
// health never waits for the thing that is ill.

#ifndef GFXDEPOT_SERVER_BACKEND_HEALTH_H_
#define GFXDEPOT_SERVER_BACKEND_HEALTH_H_

#include <chrono>
#include <optional>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace gfxdepot::server {

// Thread-safe. All is well until something is noted.
class Health {
 public:
  using Clock = std::chrono::steady_clock;

  // The outcomes of checks that are made every second.
  void NoteCatalog(absl::Status status, Clock::time_point now = Clock::now());
  void NoteStore(absl::Status status, bool is_remote);
  // A connection was turned away for lack of open files.
  void NoteFull(Clock::time_point now = Clock::now());

  // Whether to send calls here. A remote store is no part of it: it fails for
  // all replicas at once, and check-ins and cached pieces do without it.
  absl::Status Readiness(Clock::time_point now = Clock::now()) const;
  absl::Status store() const;

 private:
  mutable absl::Mutex mutex_;
  absl::Status catalog_ ABSL_GUARDED_BY(mutex_);
  absl::Status store_ ABSL_GUARDED_BY(mutex_);
  bool store_is_remote_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Clock::time_point> catalog_time_ ABSL_GUARDED_BY(mutex_);
  std::optional<Clock::time_point> full_time_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_BACKEND_HEALTH_H_
