// Starting a program on Windows, which gives it one line of text for its words.

#ifndef GFXDEPOT_OS_LAUNCH_WINDOWS_H_
#define GFXDEPOT_OS_LAUNCH_WINDOWS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "os/calls_windows.h"
#include "os/this_process.h"

namespace gfxdepot {

// Each is the other's inverse, by the rules of the C library.
std::string JoinCommandLine(absl::Span<const std::string> words);
std::vector<std::string> SplitCommandLine(const std::string& line);

// The file that a shell would start for that name, with the PATH of
// `variables`. Empty if there is none.
Path FindProgram(const std::string& name, Variables variables);

// A job whose processes end when its last handle closes, with `more_limits`.
// Null on failure.
Handle CreateMortalJob(DWORD more_limits);

struct Launch {
  std::vector<std::string> arguments;
  EnvironmentChanges environment = {};
  // Empty for this process's own.
  Path folder = {};
  // Input, output and errors. The child inherits these and no others.
  std::vector<HANDLE> streams = {};
  // It is born into this one, so that it is never without it. May be null.
  HANDLE job = nullptr;
  // Null for this process's own.
  HANDLE token = nullptr;
  DWORD flags = 0;
};

// Returns the process. A failure reads "ACTION PROGRAM: why".
absl::StatusOr<Handle> StartProcess(const Launch& launch,
                                    const std::string& action);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_LAUNCH_WINDOWS_H_
