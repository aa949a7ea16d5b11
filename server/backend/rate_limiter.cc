#include "server/backend/rate_limiter.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace gfxdepot::server {

absl::Status RateLimiter::Admit(const std::string& caller, absl::Time now) {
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

}  // namespace gfxdepot::server
