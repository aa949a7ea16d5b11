// What RunProcess keeps of a running child, on every system.

#ifndef GFXDEPOT_OS_CHILD_OUTPUT_H_
#define GFXDEPOT_OS_CHILD_OUTPUT_H_

#include <chrono>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "os/process.h"

namespace gfxdepot {

class ChildOutput {
 public:
  // `options` must outlive it.
  explicit ChildOutput(const ProcessOptions& options) : options_(options) {}

  void Add(bool is_error, absl::string_view text);

  // From now on, time counts towards a timeout.
  void StartClock() { start_ = std::chrono::steady_clock::now(); }
  absl::Duration Left(absl::Duration timeout) const;
  // The same for one wait, which is never 0 and never long.
  int MillisecondsLeft(absl::Duration timeout) const;

  // With both streams, and nothing yet about the ending.
  ProcessResult Take();

 private:
  const ProcessOptions& options_;
  std::chrono::steady_clock::time_point start_;
  ProcessResult result_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_CHILD_OUTPUT_H_
