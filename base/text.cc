#include "base/text.h"

#include <google/protobuf/stubs/common.h>
#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace gfxdepot {

std::string ValidUtf8(absl::string_view bytes) {
  std::string scratch(bytes.size(), '\0');
  return {google::protobuf::internal::UTF8CoerceToStructurallyValid(
              {bytes.data(), bytes.size()}, scratch.data(), '?'),
          bytes.size()};
}

std::string FromUtf16(absl::string_view bytes) {
  const size_t high = bytes.substr(0, 1) == "\xff" ? 1 : 0;
  const auto unit = [&](size_t at) -> uint32_t {
    if (at + 2 > bytes.size()) return 0;
    return static_cast<uint8_t>(bytes[at + high]) << 8 |
           static_cast<uint8_t>(bytes[at + 1 - high]);
  };
  std::string text;
  for (size_t at = 2; at + 2 <= bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >= 0xd800 && code < 0xe000) {
      at += 2;
      if (code >= 0xdc00 || (unit(at) & 0xfc00) != 0xdc00) break;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    const uint32_t lead = more == 0 ? 0 : 0xff80 >> more;
    text += static_cast<char>(lead | code >> 6 * more);
    while (more-- > 0) {
      text += static_cast<char>(0x80 | (code >> 6 * more & 0x3f));
    }
  }
  return text;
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

std::string ShellWord(absl::string_view text) {
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

std::string FishWord(absl::string_view text) {
  return absl::StrCat(
      "'", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}}), "'");
}

std::string PowerShellWord(absl::string_view text) {
  // It takes typographic quotes for quotes too.
  static const RE2& quote = *new RE2(R"(['\x{2018}-\x{201b}])");
  std::string word(text);
  RE2::GlobalReplace(&word, quote, R"(\0\0)");
  return absl::StrCat("'", word, "'");
}

std::string BatchWord(absl::string_view text) {
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"%", "%%"}}), "\"");
}

}  // namespace gfxdepot
