#include "base/pause.h"

#include <algorithm>
#include <cmath>
#include <future>

#include "absl/random/random.h"

namespace gfxdepot {

bool Pause(absl::Duration duration, const std::stop_token& stop) {
  // Abseil's waits go by the wall clock, and a future's do not.
  std::promise<void> stopped;
  const std::future<void> woken = stopped.get_future();
  const std::stop_callback wake(stop, [&] { stopped.set_value(); });
  woken.wait_for(absl::ToChronoMilliseconds(
      std::clamp(duration, absl::ZeroDuration(), absl::Hours(1'000'000))));
  return !stop.stop_requested();
}

absl::Duration Backoff::Delay(int failures, double jitter) const {
  return std::min(first * std::exp2(failures - 1), most) *
         std::lerp(least_share, 1.0, jitter);
}

absl::Duration Backoff::Delay(int failures) const {
  return Delay(failures, absl::Uniform(absl::BitGen(), 0.0, 1.0));
}

}  // namespace gfxdepot
