#include "os/launch_windows.h"

#include <shellapi.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "os/identity.h"
#include "os/lookup.h"
#include "os/places_windows.h"

namespace gfxdepot {
namespace {

// Backslashes are doubled only before a quote.
void AppendWord(std::string* line, const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"") == std::string::npos) {
    *line += word;
    return;
  }
  *line += '"';
  size_t backslashes = 0;
  for (const char sign : word) {
    if (sign == '"') line->append(backslashes + 1, '\\');
    backslashes = sign == '\\' ? backslashes + 1 : 0;
    *line += sign;
  }
  line->append(backslashes, '\\') += '"';
}

// cmd.exe reads a batch file's words, and would act on their signs. An empty
// part of a variable after each "%" keeps that from starting another's name.
void AppendBatchWord(std::string* line, const std::string& word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](char sign) {
    return absl::ascii_isalnum(sign) || absl::StrContains("-_./:\\", sign);
  });
  *line += plain ? word
                 : absl::StrCat("\"",
                                absl::StrReplaceAll(word, {{"\"", "\"\""},
                                                           {"%", "%%cd:~,%"},
                                                           {"\r", " "},
                                                           {"\n", " "}}),
                                "\"");
}

struct Command {
  Path program;
  std::string line;
};

Command CommandFor(const Path& program, std::vector<std::string> words) {
  words[0] = program.native();
  const std::string kind = absl::AsciiStrToLower(program.extension().string());
  const Path shell = SystemFolder() / "cmd.exe";
  std::string script;
  if (kind == ".bat" || kind == ".cmd") {
    script = absl::StrJoin(words, " ", AppendBatchWord);
  } else if (words.size() == 3 && words[1] == "/c" &&
             IsSameFile(program, shell)) {
    // It knows no backslash before a quote, so its line goes as it is.
    script = words[2];
  } else {
    return {program, JoinCommandLine(words)};
  }
  return {shell, absl::StrCat("cmd.exe /d /s /c \"", script, "\"")};
}

}  // namespace

std::string JoinCommandLine(absl::Span<const std::string> words) {
  return absl::StrJoin(words, " ", AppendWord);
}

std::vector<std::string> SplitCommandLine(const std::string& line) {
  int count = 0;
  wchar_t** wide = CommandLineToArgvW(Wide(line).c_str(), &count);
  std::vector<std::string> words;
  words.reserve(count);
  for (int i = 0; i < count; ++i) words.push_back(Narrow(wide[i]));
  LocalFree(static_cast<void*>(wide));
  return words;
}

Path FindProgram(const std::string& name, Variables variables) {
  std::vector<Path> folders = {"."};
  if (!Path(name).has_parent_path()) {
    for (const absl::string_view folder :
         absl::StrSplit(variables["PATH"], ';', absl::SkipEmpty())) {
      folders.emplace_back(folder);
    }
  }
  for (const Path& folder : folders) {
    for (const char* ending : {".exe", ".cmd", ".bat", ""}) {
      const Path file = folder / (name + ending);
      if (!file.extension().empty() && Exists(file) && !IsFolder(file)) {
        return FullPath(file);
      }
    }
  }
  return {};
}

Handle CreateMortalJob(DWORD more_limits) {
  Handle job = Own(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | more_limits;
  if (!SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation,
                               &limits, sizeof limits)) {
    return {};
  }
  return job;
}

absl::StatusOr<Handle> StartProcess(const Launch& launch,
                                    const std::string& action) {
  const std::string what = absl::StrCat(action, " ", launch.arguments[0]);
  const Variables variables = ChangedEnvironment(launch.environment);
  const Path program = FindProgram(launch.arguments[0], variables);
  if (program.empty()) {
    SetLastError(ERROR_FILE_NOT_FOUND);
    return SystemError(what);
  }
  const Command command = CommandFor(program, launch.arguments);
  std::wstring line = Wide(command.line);
  std::wstring environment;
  for (const auto& [name, value] : variables) {
    environment += Wide(absl::StrCat(name, "=", value)) + L'\0';
  }
  environment += L'\0';

  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
  std::vector<char> attributes(size);
  STARTUPINFOEXW start{};
  start.StartupInfo.cb = sizeof start;
  start.lpAttributeList =
      reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  InitializeProcThreadAttributeList(start.lpAttributeList, 2, 0, &size);
  const absl::Cleanup release = [&] {
    DeleteProcThreadAttributeList(start.lpAttributeList);
  };
  const auto add = [&](DWORD_PTR attribute, std::vector<HANDLE>& handles) {
    std::ranges::sort(handles);
    handles.erase(std::ranges::unique(handles).begin(), handles.end());
    std::erase(handles, nullptr);
    return handles.empty() ||
           UpdateProcThreadAttribute(start.lpAttributeList, 0, attribute,
                                     static_cast<void*>(handles.data()),
                                     handles.size() * sizeof(HANDLE), nullptr,
                                     nullptr);
  };
  std::vector<HANDLE> inherited;
  for (HANDLE stream : launch.streams) {
    if (SetHandleInformation(stream, HANDLE_FLAG_INHERIT,
                             HANDLE_FLAG_INHERIT)) {
      inherited.push_back(stream);
    }
  }
  if (!launch.streams.empty()) {
    start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    start.StartupInfo.hStdInput = launch.streams[0];
    start.StartupInfo.hStdOutput = launch.streams[1];
    start.StartupInfo.hStdError = launch.streams[2];
  }
  std::vector<HANDLE> jobs = {launch.job};
  // mingw-w64 10 lacks PROC_THREAD_ATTRIBUTE_JOB_LIST.
  constexpr DWORD_PTR kJobList = 0x2000D;
  const std::wstring folder = Wide(FullPath(launch.folder).native());
  const std::string file = command.program.native();
  PROCESS_INFORMATION made{};
  if (!add(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited) ||
      !add(kJobList, jobs) ||
      !CreateProcessAsUserW(
          launch.token,
          (file.size() < MAX_PATH ? Wide(file) : LongName(file)).c_str(),
          line.data(), nullptr, nullptr, !inherited.empty(),
          launch.flags | CREATE_UNICODE_ENVIRONMENT |
              EXTENDED_STARTUPINFO_PRESENT,
          environment.data(), launch.folder.empty() ? nullptr : folder.c_str(),
          &start.StartupInfo, &made)) {
    return SystemError(what);
  }
  CloseHandle(made.hThread);
  return Own(made.hProcess);
}

}  // namespace gfxdepot
