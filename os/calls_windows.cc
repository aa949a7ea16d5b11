#include "os/calls_windows.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace gfxdepot {
namespace {

absl::StatusCode CodeOf(DWORD error) {
  switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
      return absl::StatusCode::kNotFound;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
      return absl::StatusCode::kAlreadyExists;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
      return absl::StatusCode::kPermissionDenied;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case ERROR_FILE_TOO_LARGE:
      return absl::StatusCode::kResourceExhausted;
    case ERROR_DIR_NOT_EMPTY:
    case ERROR_DIRECTORY:
      return absl::StatusCode::kFailedPrecondition;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
      return absl::StatusCode::kAborted;
    default:
      return absl::StatusCode::kInternal;
  }
}

}  // namespace

void HandleCloser::operator()(HANDLE handle) const {
  // A handle often goes between a failure and the reading of its error.
  const DWORD error = GetLastError();
  CloseHandle(handle);
  SetLastError(error);
}

Handle Own(HANDLE handle) {
  return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

std::wstring Wide(absl::string_view text) {
  std::wstring wide(text.size(), L'\0');
  if (text.empty()) return wide;
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), text.size(),
                                  wide.data(), wide.size()));
  return wide;
}

std::string Narrow(std::wstring_view text) {
  std::string narrow(3 * text.size(), '\0');
  if (text.empty()) return narrow;
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), text.size(),
                                    narrow.data(), narrow.size(), nullptr,
                                    nullptr));
  return narrow;
}

std::wstring TextFrom(absl::FunctionRef<DWORD(wchar_t*, DWORD)> call) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(4 * text.size())) {
    const DWORD length = call(text.data(), text.size());
    // Some calls cut the text, and return the size or one less.
    if (length + 1 < text.size()) return text.substr(0, length);
  }
}

Path FullPath(const Path& path) {
  const std::wstring name = Wide(path.native());
  return Narrow(TextFrom([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(name.c_str(), size, text, nullptr);
  }));
}

std::wstring LongName(const Path& path) {
  const std::string full = FullPath(path).native();
  if (full.empty() || full.starts_with(R"(\\.\)") ||
      full.starts_with(R"(\\?\)")) {
    return Wide(full);
  }
  return Wide(full.starts_with(R"(\\)") ? R"(\\?\UNC)" + full.substr(1)
                                        : R"(\\?\)" + full);
}

Handle OpenShared(const Path& path, DWORD access, DWORD flags) {
  return Own(CreateFileW(LongName(path).c_str(), access,
                         FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                         nullptr, OPEN_EXISTING,
                         flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

bool Patiently(absl::FunctionRef<bool()> call,
               std::initializer_list<DWORD> passing, DWORD milliseconds) {
  for (DWORD waited = 0; !call();) {
    if (waited >= milliseconds ||
        std::ranges::count(passing, GetLastError()) == 0) {
      return false;
    }
    const DWORD pause = std::clamp<DWORD>(waited, 2, 250);
    Sleep(pause);
    waited += pause;
  }
  return true;
}

absl::Status SystemError(absl::string_view what) {
  const DWORD error = GetLastError();
  std::wstring words(1024, L'\0');
  words.resize(FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
          FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, error, 0, words.data(), words.size(), nullptr));
  words.resize(words.find_last_not_of(L". \r\n") + 1);
  return {CodeOf(error), absl::StrCat(what, ": ", Narrow(words),
                                      " (Windows error ", error, ")")};
}

absl::Status Cannot(absl::string_view action, const Path& path) {
  const DWORD error = GetLastError();
  const std::string what = absl::StrCat("cannot ", action, " ", path.string());
  SetLastError(error);
  return SystemError(what);
}

}  // namespace gfxdepot
