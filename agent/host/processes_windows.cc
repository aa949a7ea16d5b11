// The part of platform.h that is about other processes.

#include <windows.h>
// These need that one first.
#include <psapi.h>
#include <restartmanager.h>
#include <tlhelp32.h>
#include <winternl.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/host/platform.h"
#include "base/text.h"
#include "os/calls_windows.h"
#include "os/identity.h"

namespace gfxdepot::agent {
namespace {

// By id.
using Names = std::map<DWORD, std::wstring>;

DWORD SessionOf(DWORD process) {
  DWORD session = MAXDWORD;
  ProcessIdToSessionId(process, &session);
  return session;
}

// Those of this sign-in that may be read. To open the system's own would alarm
// a virus scanner.
void ForEachProcess(
    absl::FunctionRef<void(const PROCESSENTRY32W&, HANDLE)> visit) {
  const Handle list = Own(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W entry{};
  entry.dwSize = sizeof entry;
  for (bool more = Process32FirstW(list.get(), &entry); more;
       more = Process32NextW(list.get(), &entry)) {
    const DWORD id = entry.th32ProcessID;
    if (SessionOf(id) != SessionOf(GetCurrentProcessId())) continue;
    const Handle process = Own(
        OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, id));
    if (process != nullptr) visit(entry, process.get());
  }
}

std::vector<Path> ModulesOf(HANDLE process) {
  std::vector<HMODULE> modules(4096);
  DWORD size = 0;
  EnumProcessModules(process, modules.data(), modules.size() * sizeof(HMODULE),
                     &size);
  modules.resize(std::min(modules.size(), size / sizeof(HMODULE)));
  std::vector<Path> files;
  files.reserve(modules.size());
  for (HMODULE module : modules) {
    files.emplace_back(Narrow(TextFrom([&](wchar_t* text, DWORD room) {
      return GetModuleFileNameExW(process, module, text, room);
    })));
  }
  return files;
}

// All of them as one text, with "/" for "\". Empty if they cannot be read.
std::string VariablesOf(HANDLE process) {
  // Within the parameters of a 64-bit process, which winternl.h leaves unnamed.
  constexpr size_t kAddress = 0x80;
  constexpr size_t kSize = 0x3f0;
  const auto read = [&](const void* from, size_t offset, auto& value) {
    return ReadProcessMemory(process, static_cast<const char*>(from) + offset,
                             static_cast<void*>(&value), sizeof value, nullptr);
  };
  PROCESS_BASIC_INFORMATION basics{};
  PEB block{};
  const void* address = nullptr;
  size_t size = 0;
  if (NtQueryInformationProcess(process, ProcessBasicInformation, &basics,
                                sizeof basics, nullptr) != 0 ||
      !read(basics.PebBaseAddress, 0, block) ||
      !read(block.ProcessParameters, kAddress, address) ||
      !read(block.ProcessParameters, kSize, size)) {
    return "";
  }
  std::wstring text(std::min<size_t>(size, 1 << 20) / sizeof(wchar_t), L'\0');
  ReadProcessMemory(process, address, text.data(),
                    text.size() * sizeof(wchar_t), nullptr);
  return Path(Narrow(text)).string();
}

// It knows services and other users' programs too.
Names AskRestartManager(const std::set<Path>& files) {
  Names names;
  DWORD session = 0;
  std::array<wchar_t, CCH_RM_SESSION_KEY + 1> key{};
  if (RmStartSession(&session, 0, key.data()) != ERROR_SUCCESS) return names;
  for (const Path& file : files) {
    const std::wstring name = Wide(file.native());
    const wchar_t* list = name.c_str();
    RmRegisterResources(session, 1, &list, 0, nullptr, 0, nullptr);
  }
  std::vector<RM_PROCESS_INFO> users(64);
  UINT count = users.size();
  UINT needed = 0;
  DWORD reasons = 0;
  if (RmGetList(session, &needed, &count, users.data(), &reasons) ==
      ERROR_SUCCESS) {
    for (const RM_PROCESS_INFO& user : std::span(users).first(needed)) {
      names[user.Process.dwProcessId] = user.strAppName;
    }
  }
  RmEndSession(session);
  return names;
}

// Nobody can write to a DLL that is loaded, or that a scanner is reading.
bool IsHeld(const Path& file) {
  return OpenShared(file, GENERIC_WRITE) == nullptr &&
         GetLastError() == ERROR_SHARING_VIOLATION;
}

}  // namespace

std::set<std::string> FoldersNotInUse(std::set<std::string> folders) {
  if (folders.empty()) return {};
  ForEachProcess([&](const PROCESSENTRY32W&, HANDLE process) {
    std::string text = VariablesOf(process);
    for (const Path& file : ModulesOf(process)) text += file.string();
    absl::AsciiStrToLower(&text);
    std::erase_if(folders, [&](const std::string& folder) {
      return absl::StrContains(text, absl::AsciiStrToLower("/" + folder));
    });
  });
  return folders;
}

std::vector<std::string> ProcessesUsing(const std::set<Path>& files) {
  Names names;
  ForEachProcess([&](const PROCESSENTRY32W& entry, HANDLE process) {
    for (const Path& loaded : ModulesOf(process)) {
      for (const Path& file : files) {
        if (absl::EqualsIgnoreCase(file.filename().string(),
                                   loaded.filename().string()) &&
            IsSameFile(file, loaded)) {
          names[entry.th32ProcessID] = entry.szExeFile;
        }
      }
    }
  });
  // A scanner lets go by itself.
  if (names.empty() &&
      !Patiently([&] { return absl::c_none_of(files, IsHeld); },
                 {ERROR_SHARING_VIOLATION}, 10'000)) {
    names = AskRestartManager(files);
    if (names.empty()) return {"a program that Windows does not name"};
  }
  std::vector<std::string> users;
  for (const auto& [id, name] : names) {
    users.push_back(
        absl::StrCat(Printable(Narrow(name)), " (process ", id, ")"));
  }
  return users;
}

}  // namespace gfxdepot::agent
