#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "os/launch_windows.h"
#include "os/lookup.h"
#include "os/this_process.h"

namespace gfxdepot {
namespace {

// The console outlives this process, and has been the shell's.
void RestoreConsole() {
  static const UINT code_page = GetConsoleOutputCP();
  std::fflush(nullptr);
  SetConsoleOutputCP(code_page);
}

std::stop_source& StopSource() {
  static auto& source = *new std::stop_source;
  return source;
}

// Windows runs it on a new thread.
BOOL WINAPI RequestStop(DWORD event) {
  if (!StopSource().request_stop()) return FALSE;
  // After the other events, the process ends as soon as this returns.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

std::vector<std::string> StartProgram(int /*count*/,
                                      const char* const* /*words*/) {
  // It is often started among downloads, where any DLL may lie.
  SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32);
  for (std::FILE* stream : {stdout, stderr}) {
    _setmode(_fileno(stream), _O_BINARY);
    // A console garbles a character whose bytes come one by one.
    std::setvbuf(stream, nullptr, _IOFBF, 1 << 16);
  }
  RestoreConsole();
  std::atexit(RestoreConsole);
  SetConsoleOutputCP(CP_UTF8);
  // main() gets them in a code page that cannot spell every name.
  return SplitCommandLine(Narrow(GetCommandLineW()));
}

std::optional<std::string> GetVariable(const std::string& name) {
  const std::wstring wide = Wide(name);
  if (GetEnvironmentVariableW(wide.c_str(), nullptr, 0) == 0) {
    return std::nullopt;
  }
  return Narrow(TextFrom([&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(wide.c_str(), text, size);
  }));
}

Variables ChangedEnvironment(const EnvironmentChanges& changes) {
  Variables variables;
  wchar_t* const all = GetEnvironmentStringsW();
  for (const wchar_t* entry = all; *entry != 0;
       entry += std::wcslen(entry) + 1) {
    const std::pair<std::string, std::string> variable =
        absl::StrSplit(Narrow(entry), absl::MaxSplits('=', 1));
    variables.emplace(absl::AsciiStrToUpper(variable.first), variable.second);
  }
  FreeEnvironmentStringsW(all);
  // cmd.exe keeps each drive's working folder so.
  variables.erase("");
  for (const auto& [name, value] : changes) {
    variables.erase(absl::AsciiStrToUpper(name));
    if (value) variables.emplace(absl::AsciiStrToUpper(name), *value);
  }
  return variables;
}

Path ProgramFile() {
  return RealOrSame(Narrow(TextFrom([](wchar_t* text, DWORD size) {
    return GetModuleFileNameW(nullptr, text, size);
  })));
}

bool TerminalCanRedraw() {
  HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(errors, &mode) &&
         SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

std::stop_token ListenForStop() {
  [[maybe_unused]] static const bool listening =
      SetConsoleCtrlHandler(RequestStop, TRUE);
  return StopSource().get_token();
}

absl::Status ReplaceProcess(std::vector<std::string> arguments,
                            const EnvironmentChanges& changes) {
  // To end this process ends the program, but not what that has started.
  const Handle job = CreateMortalJob(JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK);
  RestoreConsole();
  ASSIGN_OR_RETURN(const Handle process,
                   StartProcess({.arguments = std::move(arguments),
                                 .environment = changes,
                                 .streams = {GetStdHandle(STD_INPUT_HANDLE),
                                             GetStdHandle(STD_OUTPUT_HANDLE),
                                             GetStdHandle(STD_ERROR_HANDLE)},
                                 .job = job.get()},
                                "cannot run"));
  // The program hears Ctrl+C too, and decides.
  SetConsoleCtrlHandler(nullptr, TRUE);
  WaitForSingleObject(process.get(), INFINITE);
  DWORD code = 1;
  GetExitCodeProcess(process.get(), &code);
  ExitProcess(code);
}

// Windows has no service manager that listens, no mask on new files, no limit
// on their size or number, and one heap that trims itself.

void TellServiceReady() {}
void TellServiceStatus(const std::string& /*line*/) {}
void TellServiceStopping() {}
void ShareNewFiles() {}
void WhileSharingNewFiles(absl::FunctionRef<void()> work) { work(); }
void SurviveFileSizeLimit() {}
void RaiseOpenFileLimit() {}
void TuneHeapForLargeBuffers() {}
void TrimHeaps() {}

}  // namespace gfxdepot
