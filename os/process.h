// Child processes: run one to its end, or keep one in the background.

#ifndef GFXDEPOT_OS_PROCESS_H_
#define GFXDEPOT_OS_PROCESS_H_

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "os/file.h"
#include "os/variables.h"

namespace gfxdepot {

// Whom a child runs as. Only root can start one as somebody else.
struct Account {
  uid_t user;
  gid_t group;
  std::vector<gid_t> other_groups;
  Path home;
};

// The user with their own groups, and those of `more_groups` that exist.
// kNotFound if there is no such user.
absl::StatusOr<Account> FindAccount(
    const std::string& user, const std::vector<std::string>& more_groups = {});

struct ProcessOptions {
  // The program, which is looked up in PATH if it has no slash, then its
  // arguments. No shell reads them.
  std::vector<std::string> arguments;
  EnvironmentChanges environment = {};
  std::optional<Account> account = {};
  // The working folder; empty for this process's own.
  Path folder = {};
  // All of standard input.
  std::string input = {};
  // Of each stream, only the last so many bytes are kept.
  size_t output_limit = size_t{16} << 20;
};

struct ProcessResult {
  enum class Ending { kExited, kSignalled, kTimedOut, kCancelled };

  Ending ending = Ending::kExited;
  // -1 unless it exited.
  int exit_code = -1;
  // 0 unless a signal ended it.
  int signal = 0;
  // Standard output and standard error.
  std::string output;
  std::string errors;
};

// "exited with status 3", "was killed by SIGSEGV".
std::string DescribeEnding(const ProcessResult& result);

// A running child, in a process group of its own. The group is killed when the
// child ends or the handle is destroyed, and the child when this process dies.
// Thread-safe.
class Process {
 public:
  // Fails, with the system's reason, if the program cannot be started.
  static absl::StatusOr<Process> Start(const ProcessOptions& options);

  Process(Process&& other) noexcept = default;
  Process& operator=(Process&& other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~Process();

  pid_t id() const;

  // The next whole line, of either stream, that contains `text`. Each call
  // goes on after the line that the last one returned from that stream.
  // kDeadlineExceeded, or kAborted if the child ends first; both quote it.
  absl::StatusOr<std::string> AwaitLine(
      absl::string_view text, absl::Duration timeout = absl::Minutes(1));

  // What it has written so far: standard output, then standard error.
  std::string Transcript() const;

  // Sends a signal to the child alone, unless it has ended.
  void Signal(int number);

  // Waits for the end. At the timeout, or on cancellation, kills the group.
  // It returns even if the child is stuck in a driver and cannot die.
  ProcessResult Wait(absl::Duration timeout = absl::InfiniteDuration(),
                     const std::stop_token& cancel = {});

 private:
  struct State;

  explicit Process(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

// Start, then Wait.
absl::StatusOr<ProcessResult> RunProcess(
    const ProcessOptions& options,
    absl::Duration timeout = absl::InfiniteDuration(),
    const std::stop_token& cancel = {});

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_PROCESS_H_
