#include <windows.h>

#include <filesystem>

#include "os/calls_windows.h"
#include "os/unicode.h"

namespace gfxdepot {

std::u32string UpperCase(absl::string_view text) {
  std::wstring wide = Wide(text);
  LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, wide.data(),
                wide.size(), wide.data(), wide.size(), nullptr, nullptr, 0);
  return std::filesystem::path(wide).u32string();
}

// This C library has no such locale, so libarchive is built to do without.
Utf8Scope::Utf8Scope() : before_(nullptr) {}

Utf8Scope::~Utf8Scope() { static_cast<void>(before_); }

}  // namespace gfxdepot
