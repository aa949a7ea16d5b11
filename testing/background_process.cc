#include "testing/background_process.h"

#include <array>
#include <csignal>
#include <optional>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"

namespace gfxdepot {
namespace {

struct Stream {
  std::optional<std::string> NextLineWith(absl::string_view wanted) {
    for (size_t start = seen, end = 0;
         (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
      const absl::string_view line(text.data() + start, end - start);
      if (!absl::StrContains(line, wanted)) continue;
      seen = end + 1;
      return std::string(line);
    }
    return std::nullopt;
  }

  std::string text;
  size_t seen = 0;
};

}  // namespace

struct Process::State {
  absl::Mutex mutex;
  absl::CondVar changed;
  int64_t id ABSL_GUARDED_BY(mutex) = 0;
  std::array<Stream, 2> streams ABSL_GUARDED_BY(mutex);
  std::optional<absl::StatusOr<ProcessResult>> result ABSL_GUARDED_BY(mutex);
  // Last, so that it ends before the rest is destroyed.
  std::jthread runner;
};

absl::StatusOr<Process> Process::Start(ProcessOptions options) {
  auto owner = std::make_shared<State>();
  State* const state = owner.get();
  options.on_start = [state](int64_t id) {
    const absl::MutexLock lock(&state->mutex);
    state->id = id;
    state->changed.SignalAll();
  };
  options.on_output = [state](bool is_error, absl::string_view text) {
    const absl::MutexLock lock(&state->mutex);
    absl::StrAppend(&state->streams[is_error ? 1 : 0].text, text);
    state->changed.SignalAll();
  };
  state->runner = std::jthread(
      [state, options = std::move(options)](const std::stop_token& stop) {
        auto result = RunProcess(options, absl::InfiniteDuration(), stop);
        const absl::MutexLock lock(&state->mutex);
        state->result = std::move(result);
        state->changed.SignalAll();
      });
  const absl::MutexLock lock(&state->mutex);
  while (state->id == 0 && !state->result) state->changed.Wait(&state->mutex);
  if (state->id == 0) return state->result->status();
  return Process(std::move(owner));
}

int64_t Process::id() const {
  const absl::MutexLock lock(&state_->mutex);
  return state_->id;
}

absl::StatusOr<std::string> Process::AwaitLine(absl::string_view text,
                                               absl::Duration timeout) {
  const absl::Time deadline = absl::Now() + timeout;
  const absl::MutexLock lock(&state_->mutex);
  do {
    for (Stream& stream : state_->streams) {
      if (auto line = stream.NextLineWith(text)) return *line;
    }
  } while (!state_->result &&
           !state_->changed.WaitWithDeadline(&state_->mutex, deadline));
  return absl::Status(
      state_->result ? absl::StatusCode::kAborted
                     : absl::StatusCode::kDeadlineExceeded,
      absl::StrCat("no line with \"", text, "\" came; the child wrote:\n",
                   state_->streams[0].text, state_->streams[1].text));
}

std::string Process::Transcript() const {
  const absl::MutexLock lock(&state_->mutex);
  return state_->streams[0].text + state_->streams[1].text;
}

void Process::Signal(int number) {
  const absl::MutexLock lock(&state_->mutex);
  if (!state_->result) kill(state_->id, number);
}

ProcessResult Process::Wait(absl::Duration timeout) {
  absl::Time deadline = absl::Now() + timeout;
  const absl::MutexLock lock(&state_->mutex);
  while (!state_->result) {
    if (!state_->changed.WaitWithDeadline(&state_->mutex, deadline)) continue;
    state_->runner.request_stop();
    deadline = absl::InfiniteFuture();
  }
  ProcessResult result = **state_->result;
  if (result.ending == ProcessResult::Ending::kCancelled) {
    result.ending = ProcessResult::Ending::kTimedOut;
  }
  return result;
}

}  // namespace gfxdepot
