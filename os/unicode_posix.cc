#include <clocale>
#include <cwctype>
#include <filesystem>

#include "os/unicode.h"

namespace gfxdepot {
namespace {

// Null if the system lacks it.
locale_t Utf8() {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return utf8;
}

}  // namespace

std::u32string UpperCase(absl::string_view text) {
  const locale_t utf8 = Utf8();
  std::u32string wide = std::filesystem::path(std::string(text)).u32string();
  for (char32_t& letter : wide) {
    letter = utf8 != nullptr ? towupper_l(letter, utf8) : std::towupper(letter);
  }
  return wide;
}

Utf8Scope::Utf8Scope() : before_(uselocale(Utf8())) {}

Utf8Scope::~Utf8Scope() { uselocale(static_cast<locale_t>(before_)); }

}  // namespace gfxdepot
