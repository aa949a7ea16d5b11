// A child that runs while a test goes on.

#ifndef GFXDEPOT_TESTING_BACKGROUND_PROCESS_H_
#define GFXDEPOT_TESTING_BACKGROUND_PROCESS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "os/process.h"

namespace gfxdepot {

// RunProcess on a thread of its own. Destruction kills the child. Thread-safe.
class Process {
 public:
  // Fails, with the system's reason, if the program cannot be started.
  static absl::StatusOr<Process> Start(ProcessOptions options);

  int64_t id() const;

  // The next whole line, of either stream, that contains `text`. Each call
  // goes on after the line that the last one returned from that stream.
  // kDeadlineExceeded, or kAborted if the child ends first; both quote it.
  absl::StatusOr<std::string> AwaitLine(
      absl::string_view text, absl::Duration timeout = absl::Minutes(1));

  // What it has written so far: standard output, then standard error.
  std::string Transcript() const;

  // Sends a signal to the child alone, unless it has ended.
  void Signal(int number);

  // Waits for the end, and at the timeout kills it.
  ProcessResult Wait(absl::Duration timeout = absl::InfiniteDuration());

  Process(Process&&) = default;
  Process& operator=(Process&&) = default;

 private:
  struct State;

  explicit Process(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_TESTING_BACKGROUND_PROCESS_H_
