// Linked into gfxdepot.exe, it comes before each call that changes a folder.
//   FAULT_DIE_AT=N  ends the process with 99, just before the Nth such change
//   FAULT_SCANNER   has each move and removal denied once, as Windows does
//                   while a virus scanner has a file open
//   FAULT_CLOSED    denies writing within Program Files, as Windows does to
//                   all but an administrator. Wine makes everybody one

#include <windows.h>

#include <atomic>
#include <cwchar>
#include <string>

#include "os/this_process.h"

namespace gfxdepot {
namespace {

template <typename Function>
Function* Real(const char* name) {
  void* address = reinterpret_cast<void*>(
      GetProcAddress(GetModuleHandleW(L"kernel32.dll"), name));
  return reinterpret_cast<Function*>(address);
}

template <typename Function, typename... Arguments>
BOOL Change(const char* name, bool may_be_denied, Arguments... arguments) {
  static const int last = std::stoi(GetVariable("FAULT_DIE_AT").value_or("0"));
  static std::atomic<int> count = 0;
  if (++count == last) TerminateProcess(GetCurrentProcess(), 99);
  thread_local bool denied = false;
  denied = !denied && may_be_denied && GetVariable("FAULT_SCANNER");
  if (denied) {
    SetLastError(ERROR_ACCESS_DENIED);
    return FALSE;
  }
  return Real<Function>(name)(arguments...);
}

}  // namespace

// A call into a DLL goes through a pointer of such a name, and the linker takes
// these in place of the system's.
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" {
auto* __imp_MoveFileExW = +[](LPCWSTR from, LPCWSTR to, DWORD flags) {
  return Change<decltype(MoveFileExW)>("MoveFileExW", true, from, to, flags);
};
auto* __imp_CreateFileW =
    +[](LPCWSTR file, DWORD rights, DWORD sharing, SECURITY_ATTRIBUTES* rules,
        DWORD creation, DWORD flags, HANDLE model) {
      static const bool closed = GetVariable("FAULT_CLOSED").has_value();
      if (closed && (rights & (GENERIC_WRITE | FILE_ADD_FILE)) != 0 &&
          std::wcsstr(file, L"Program Files") != nullptr) {
        SetLastError(ERROR_ACCESS_DENIED);
        return INVALID_HANDLE_VALUE;
      }
      return Real<decltype(CreateFileW)>("CreateFileW")(
          file, rights, sharing, rules, creation, flags, model);
    };
auto* __imp_DeleteFileW = +[](LPCWSTR file) {
  return Change<decltype(DeleteFileW)>("DeleteFileW", true, file);
};
auto* __imp_RemoveDirectoryW = +[](LPCWSTR folder) {
  return Change<decltype(RemoveDirectoryW)>("RemoveDirectoryW", true, folder);
};
auto* __imp_CreateDirectoryW =
    +[](LPCWSTR folder, SECURITY_ATTRIBUTES* rights) {
      return Change<decltype(CreateDirectoryW)>("CreateDirectoryW", false,
                                                folder, rights);
    };
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)

}  // namespace gfxdepot
