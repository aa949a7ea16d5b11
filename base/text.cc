#include "base/text.h"

#include <google/protobuf/stubs/common.h>
#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace gfxdepot {

std::string ValidUtf8(absl::string_view bytes) {
  std::string scratch(bytes.size(), '\0');
  return {google::protobuf::internal::UTF8CoerceToStructurallyValid(
              {bytes.data(), bytes.size()}, scratch.data(), '?'),
          bytes.size()};
}

std::string Printable(absl::string_view text) {
  static const RE2& unsafe =
      *new RE2(R"([\p{Cc}\x{2028}-\x{202e}\x{2066}-\x{2069}])");
  std::string printable = ValidUtf8(text);
  RE2::GlobalReplace(&printable, unsafe, "?");
  return printable;
}

std::string FormatBytes(uint64_t bytes) {
  if (bytes < 1000) return absl::StrCat(bytes, " B");
  auto amount = static_cast<double>(bytes) / 1000;
  const char* prefix = "kMGTPE";
  while (amount >= 999.95) {
    amount /= 1000;
    ++prefix;
  }
  return absl::StrFormat("%.1f %cB", amount, *prefix);
}

std::string Count(uint64_t number, absl::string_view noun) {
  return absl::StrCat(number, " ", noun, number == 1 ? "" : "s");
}

}  // namespace gfxdepot
