#ifndef GFXDEPOT_SERVER_BACKEND_RATE_LIMITER_H_
#define GFXDEPOT_SERVER_BACKEND_RATE_LIMITER_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/status.h"

namespace gfxdepot::server {

// Counts each caller's calls within the current second. Thread-safe.
class RateLimiter {
 public:
  // 0 means no limit.
  explicit RateLimiter(int64_t calls_per_second) : limit_(calls_per_second) {}

  // kResourceExhausted, with the reason RATE_LIMITED, past the limit.
  absl::Status Admit(const std::string& caller, absl::Time now) {
    if (limit_ == 0) return absl::OkStatus();
    const int64_t second = absl::ToUnixSeconds(now);
    const absl::MutexLock lock(&mutex_);
    if (std::exchange(second_, second) != second) calls_.clear();
    if (++calls_[caller] <= limit_) return absl::OkStatus();
    return WithReason(
        absl::ResourceExhaustedError(absl::StrCat(
            "over the limit of ", limit_,
            " calls a second; slow down, or raise the server's --rate-limit")),
        "RATE_LIMITED");
  }

 private:
  const int64_t limit_;
  absl::Mutex mutex_;
  int64_t second_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<std::string, int64_t> calls_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_BACKEND_RATE_LIMITER_H_
