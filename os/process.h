// Running a child process to its end.

#ifndef GFXDEPOT_OS_PROCESS_H_
#define GFXDEPOT_OS_PROCESS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "os/account.h"
#include "os/file.h"
#include "os/this_process.h"

namespace gfxdepot {

struct ProcessOptions {
  // The program, which is looked up in PATH if it has no slash, then its
  // arguments. No shell reads them.
  std::vector<std::string> arguments;
  EnvironmentChanges environment = {};
  // Whom it runs as. The program's folder may be closed to that user.
  std::optional<Account> account = {};
  // The working folder; empty for this process's own.
  Path folder = {};
  // All of standard input.
  std::string input = {};
  // If set, standard input is this file from its start.
  const File* input_file = nullptr;
  // Whether the timeout starts again with each write to standard output.
  bool output_is_progress = false;
  // Of each stream, only the last so many bytes are kept.
  size_t output_limit = size_t{16} << 20;
  // Told of the child's id, and then of what it writes, as it happens.
  std::function<void(int64_t id)> on_start = {};
  std::function<void(bool is_error, absl::string_view text)> on_output = {};
};

struct ProcessResult {
  enum class Ending {
    kExited,
    kCrashed,
    // From outside, as by a shutdown or a system that is short of memory.
    kKilled,
    kTimedOut,
    kCancelled,
  };

  Ending ending = Ending::kExited;
  // -1 unless it exited.
  int exit_code = -1;
  // The system's name for what crashed or killed it, such as "SIGSEGV".
  std::string cause = {};
  // Standard output and standard error.
  std::string output;
  std::string errors;
};

// "exited with status 3", "was killed by SIGSEGV".
std::string DescribeEnding(const ProcessResult& result);

// Kills the child at the timeout, on cancellation, or if this process dies, and
// at its end whatever it left running. Returns even if the child is stuck in a
// driver. Fails, with the system's reason, if the program cannot be started.
absl::StatusOr<ProcessResult> RunProcess(
    const ProcessOptions& options,
    absl::Duration timeout = absl::InfiniteDuration(),
    const std::stop_token& cancel = {});

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_PROCESS_H_
