// How long one call may wait on the way to a server. A proxy cuts a call that
// is silent for too long, nginx after a minute, and does not say so beforehand.

#ifndef GFXDEPOT_CLIENT_WAIT_LIMIT_H_
#define GFXDEPOT_CLIENT_WAIT_LIMIT_H_

#include <algorithm>

#include "absl/time/time.h"

namespace gfxdepot::client {

class WaitLimit {
 public:
  absl::Duration longest() const { return longest_; }

  // A wait was cut after so long, though the server is there.
  void WasCut(absl::Duration lasted) {
    if (lasted < kShortestCut) return;
    longest_ = std::min(longest_, absl::Floor(lasted * 0.75, absl::Seconds(1)));
    whole_waits_ = 0;
  }

  // The cut may have been an accident, so in time a longer wait is tried.
  void WasNotCut(absl::Duration lasted) {
    if (lasted < longest_ || ++whole_waits_ < kWaitsBeforeLonger) return;
    longest_ *= 2;
    whole_waits_ = 0;
  }

 private:
  static constexpr absl::Duration kShortestCut = absl::Milliseconds(1500);
  static constexpr int kWaitsBeforeLonger = 20;

  absl::Duration longest_ = absl::InfiniteDuration();
  int whole_waits_ = 0;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_WAIT_LIMIT_H_
