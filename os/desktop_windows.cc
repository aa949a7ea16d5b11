#include "os/desktop_windows.h"

#include <windows.h>
// It needs that one first.
#include <shellapi.h>

#include <utility>

#include "os/launch_windows.h"
#include "os/lookup.h"
#include "os/places_windows.h"

namespace gfxdepot {

bool HasOwnWindow() {
  DWORD process = 0;
  return GetConsoleProcessList(&process, 1) == 1;
}

void LeaveWindow() { FreeConsole(); }

absl::Status StartAsAdministrator(const std::vector<std::string>& arguments) {
  const std::wstring program = Wide(ProgramFile().native());
  const std::wstring line = Wide(JoinCommandLine(arguments));
  SHELLEXECUTEINFOW request{};
  request.cbSize = sizeof request;
  request.fMask = SEE_MASK_NOASYNC;
  request.lpVerb = L"runas";
  request.lpFile = program.c_str();
  request.lpParameters = line.c_str();
  request.nShow = SW_SHOWNORMAL;
  return ShellExecuteExW(&request)
             ? absl::OkStatus()
             : SystemError("cannot start as an administrator");
}

absl::Status StartInBackground(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), ProgramFile().string());
  // A working folder cannot be removed.
  return StartProcess({.arguments = std::move(arguments),
                       .folder = SystemFolder(),
                       .flags = CREATE_NO_WINDOW},
                      "cannot start")
      .status();
}

}  // namespace gfxdepot
