// What a program asks of the system for itself.

#ifndef GFXDEPOT_OS_THIS_PROCESS_H_
#define GFXDEPOT_OS_THIS_PROCESS_H_

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/path.h"

namespace gfxdepot {

// On Windows, which ignores their letter case, names are in upper case.
using Variables = std::map<std::string, std::string>;

// Changes to an inherited environment. A variable with no value is removed.
using EnvironmentChanges = std::map<std::string, std::optional<std::string>>;

// Makes the standard streams and the C library take text for UTF-8, and returns
// the program's name and arguments so. main() calls it first.
std::vector<std::string> StartProgram(int count, const char* const* words);

// Of this process's environment.
std::optional<std::string> GetVariable(const std::string& name);

// All variables, as they would be with the changes made.
Variables ChangedEnvironment(const EnvironmentChanges& changes);

// This program's own file, with links resolved. Empty if it is not known.
Path ProgramFile();

// Whether standard error is a terminal that can redraw a line.
bool TerminalCanRedraw();

// From now on the first SIGTERM or SIGINT requests a stop, and a second one of
// that kind ends the process; on Windows, Ctrl+C or the closing of its window.
// Stop callbacks run on a thread of their own.
std::stop_token ListenForStop();

// Tells the service manager, if one started this process.
void TellServiceReady();
void TellServiceStatus(const std::string& line);
void TellServiceStopping();

// Becomes the program `arguments[0]`, which is looked up in the changed PATH.
// On Windows it runs that program, and ends as it does.
// Returns only on failure: "cannot run PROGRAM: why".
absl::Status ReplaceProcess(std::vector<std::string> arguments,
                            const EnvironmentChanges& changes);

// From now on FileAccess::kShared means all users, whatever the user's umask.
void ShareNewFiles();
// The same during `work` alone, for a process that may become another program.
void WhileSharingNewFiles(absl::FunctionRef<void()> work);

// From now on a write past the limit on a file's size fails as on a full disk,
// and does not end the process.
void SurviveFileSizeLimit();

// Allows as many open files and connections as the system will.
void RaiseOpenFileLimit();

// For buffers of megabytes that pass from thread to thread. In one heap that
// keeps them, each is used again, not given back to the kernel and cleared.
void TuneHeapForLargeBuffers();

// Gives freed memory back to the system.
void TrimHeaps();

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_THIS_PROCESS_H_
