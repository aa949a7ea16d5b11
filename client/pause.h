#ifndef GFXDEPOT_CLIENT_PAUSE_H_
#define GFXDEPOT_CLIENT_PAUSE_H_

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "absl/time/time.h"

namespace gfxdepot::client {

// Waits, and gives false if it was stopped first.
inline bool Pause(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(
      lock, stop, absl::ToChronoMilliseconds(duration), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_PAUSE_H_
