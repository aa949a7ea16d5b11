// For code that calls Windows itself: its handles, its text and its errors.

#ifndef GFXDEPOT_OS_CALLS_WINDOWS_H_
#define GFXDEPOT_OS_CALLS_WINDOWS_H_

#include <windows.h>

#include <initializer_list>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/path.h"

namespace gfxdepot {

struct HandleCloser {
  void operator()(HANDLE handle) const;
};
using Handle = std::unique_ptr<void, HandleCloser>;

// Null for either of the values by which a call fails.
Handle Own(HANDLE handle);

// Between UTF-8 and UTF-16.
std::wstring Wide(absl::string_view text);
std::string Narrow(std::wstring_view text);

// Of a call that takes a buffer and its size, and returns the text's length, or
// more if it does not fit. Empty if it fails.
std::wstring TextFrom(absl::FunctionRef<DWORD(wchar_t*, DWORD)> call);

// Absolute and without "." or "..", by its text alone.
Path FullPath(const Path& path);
// That path in the form which has no limit of 260 characters.
std::wstring LongName(const Path& path);

// A file or a folder that exists. It keeps nobody else from anything.
Handle OpenShared(const Path& path, DWORD access, DWORD flags = 0);

// Repeats the call while it fails with one of those errors, for up to
// `milliseconds`. Leaves its last error.
bool Patiently(absl::FunctionRef<bool()> call,
               std::initializer_list<DWORD> passing,
               DWORD milliseconds = 20'000);

// The last error as a status: "WHAT: File not found".
absl::Status SystemError(absl::string_view what);
// The same, as "cannot ACTION PATH: why".
absl::Status Cannot(absl::string_view action, const Path& path);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_CALLS_WINDOWS_H_
