// Waiting that a stop request ends, and how long to wait before another try.

#ifndef GFXDEPOT_BASE_PAUSE_H_
#define GFXDEPOT_BASE_PAUSE_H_

#include <stop_token>

#include "absl/time/time.h"

namespace gfxdepot {

// False if it was stopped first. `duration` may be infinite. Setting the
// machine's clock does not change it.
bool Pause(absl::Duration duration, const std::stop_token& stop = {});

// Delays that double, and are random so that a fleet does not return at once.
struct Backoff {
  // After so many failures in a row, from 1. `jitter` is from 0 to 1.
  absl::Duration Delay(int failures, double jitter) const;
  // With a random jitter.
  absl::Duration Delay(int failures) const;

  // The ceilings of the first delay, and of all.
  absl::Duration first;
  absl::Duration most = absl::InfiniteDuration();
  // The shortest delay, as a share of its ceiling.
  double least_share = 0.5;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_PAUSE_H_
