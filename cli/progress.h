#ifndef GFXDEPOT_CLI_PROGRESS_H_
#define GFXDEPOT_CLI_PROGRESS_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/time/clock.h"

namespace gfxdepot::cli {

// Shows how far some work has come, on standard error: as a bar on a terminal,
// which is erased at the end, and elsewhere as a line every few seconds. Quick
// work shows nothing.
class ProgressMeter {
 public:
  explicit ProgressMeter(const std::string& label);
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter();

  // An artifact::Progress that is valid while the meter lives.
  std::function<void(uint64_t, uint64_t)> callback() {
    return [this](uint64_t done, uint64_t total) { Show(done, total); };
  }

 private:
  void Show(uint64_t done, uint64_t total);

  const std::string label_;
  const bool terminal_;
  const absl::Time start_ = absl::Now();
  absl::Time shown_ = start_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_PROGRESS_H_
