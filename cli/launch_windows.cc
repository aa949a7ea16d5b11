// A double click means `fix`, and what is dropped on the program is for that.

#include <algorithm>

#include "absl/strings/match.h"
#include "cli/command_line.h"
#include "cli/launch.h"
#include "os/desktop_windows.h"
#include "os/lookup.h"
#include "os/machine.h"
#include "os/terminal.h"
#include "os/this_process.h"

namespace gfxdepot::cli {
namespace {

using Words = std::vector<std::string>;

// The desktop gives whole paths, and no command's name is one.
bool WasDropped(const Path& path) { return path.is_absolute() && Exists(path); }

bool IsProgram(const Path& path) {
  return absl::EndsWithIgnoreCase(path.string(), ".exe") ||
         !PathsLike(path, "*.exe").empty() || Exists(path / "pyvenv.cfg");
}

ExitCode Fix(const std::string& own_name, const Words& dropped) {
  // Started within its zip, it is unpacked alone.
  if (PathsLike(ProgramFile().parent_path(), "*-gpucheck.exe").empty()) {
    Output::Note(
        "gfxdepot: gfxdepot-gpucheck.exe is not beside it. Right-click the "
        "zip, choose Extract All, and start it from that folder");
    return ExitCode::kFailure;
  }
  Words words = {own_name, "fix"};
  for (const std::string& path : dropped) {
    if (!IsProgram(path)) words.emplace_back("--from");
    words.push_back(path);
  }
  return RunCommandLine(words);
}

// Whether another window has taken over. Nothing can be dropped on that one.
bool GoOnAsAdministrator(const Words& dropped) {
  if (!absl::StartsWithIgnoreCase(Ask("Go on as an administrator? [y/N] "),
                                  "y")) {
    return false;
  }
  const absl::Status started = StartAsAdministrator(dropped);
  if (!started.ok()) Output::Note(started.message());
  return started.ok();
}

}  // namespace

ExitCode Launch(const std::vector<std::string>& words) {
  const Words given(words.begin() + 1, words.end());
  const bool from_desktop = HasOwnWindow() && CanAsk();
  if (given.empty() ? !from_desktop : !std::ranges::all_of(given, WasDropped)) {
    return RunCommandLine(words);
  }
  const ExitCode code = Fix(words[0], given);
  if (!from_desktop || (code == ExitCode::kNotPermitted && !IsAdministrator() &&
                        GoOnAsAdministrator(given))) {
    return code;
  }
  if (code == ExitCode::kNothingFits && given.empty()) {
    Output::Note("To use an archive, drop it on gfxdepot.exe.");
  }
  Ask("\nPress Enter to close this window.");
  return code;
}

}  // namespace gfxdepot::cli
