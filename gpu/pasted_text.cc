#include "gpu/pasted_text.h"

#include <re2/re2.h>

#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace gfxdepot::gpu {
namespace {

// A line that JSON or Python has quoted, as it was. In a line with a bare
// Windows path, the "\r" of "\rocm" is no escape.
std::string Unescaped(absl::string_view line) {
  static const RE2 kBarePath(R"(\b[A-Za-z]:\\|\\[^nrtux"'/0])", RE2::Latin1);
  if (!absl::StrContains(line, '\\') ||
      RE2::PartialMatch(absl::StrReplaceAll(line, {{R"(\\)", "/"}}),
                        kBarePath)) {
    return std::string(line);
  }
  return absl::StrReplaceAll(line, {{R"(\\)", R"(\)"},
                                    {R"(\r\n)", "\n"},
                                    {R"(\n)", "\n"},
                                    {R"(\r)", "\n"},
                                    {R"(\t)", "\t"},
                                    {R"(\")", "\""},
                                    {R"(\')", "'"},
                                    {R"(\/)", "/"},
                                    {R"(\u0026)", "&"},
                                    {R"(\u003c)", "<"},
                                    {R"(\u003e)", ">"},
                                    {R"(\u2122)", "(TM)"},
                                    {R"(\u001b)", "\x1b"},
                                    {R"(\x1b)", "\x1b"},
                                    {R"(\033)", "\x1b"}});
}

void MendArchs(std::string& text) {
  static const auto& rules = *new std::array<std::pair<RE2, const char*>, 7>{{
      {R"((\d[a-f]?|:xnack[+-])(gfx\d))", R"(\1 \2)"},
      // Some releases of rocm-smi and amd-smi print the stepping as two
      // decimal digits.
      {R"(\b(gfx(?:9|1[0-2])\d)0(\d)\b)", R"(\1\2)"},
      {R"(\bgfx9010\b)", "gfx90a"},
      {R"(\bgfx9012\b)", "gfx90c"},
      // Mendocino's graphics block is version 10.3.7, and runs as a gfx1036.
      {R"((?i)\bgfx1037\b)", "gfx1036"},
      // MIOpen's databases have the count of compute units after the arch.
      {R"(\b(gfx9(?:08|0a|42|50))([0-9a-f]{2,3}\.))", R"(\1_\2)"},
      // As people type it. With a label before it or a unit after, it is a
      // clock's speed.
      {R"((?im)(^|[(,] ?)gfx[ -](\d{3,4}|90[ac])( ?$| ?[(),]))",
       R"(\1gfx\2\3)"},
  }};
  for (const auto& [pattern, rewrite] : rules) {
    RE2::GlobalReplace(&text, pattern, rewrite);
  }
}

}  // namespace

std::string PlainText(absl::string_view bytes) {
  static const RE2 kBreak(R"(\r\n?|<br ?/?>|[\x{85}\x{2028}])");
  // A browser or syslog may have shown the escape as a sign, or dropped it.
  static const RE2 kUnseen(
      R"((?:\x1b|\x{241b}|\x{2190}|\^\[|#033)\[[0-9;?]*[A-Za-z]|)"
      R"(\x{fffd}?\[[0-9;]{1,12}m|[\x{feff}\x{200b}\x{ad}\x00]|\*\*)");
  static const RE2 kSpace(R"(\p{Zs}|&nbsp;|`)");
  static const RE2 kQuoting(R"((?m)^[ \t]*(?:> ?)+)");
  // Where a log's entry begins, for text that has lost its line breaks.
  static const RE2 kEntry(
      R"(((?:time=)?20\d\d-\d\d-\d\dT\d\d:|\[ *\d+\.\d{6}\]|:\d:\w+\.cpp|)"
      R"(\[\d+\] ROCm ))");
  // PowerShell saves output in this encoding.
  const bool wide = absl::StartsWith(bytes, "\xff\xfe") ||
                    absl::StartsWith(bytes, "\xfe\xff");
  std::string text = ValidUtf8(wide ? FromUtf16(bytes) : bytes);
  RE2::GlobalReplace(&text, kBreak, "\n");
  text = absl::StrJoin(absl::StrSplit(text, '\n'), "\n",
                       [](std::string* out, absl::string_view line) {
                         out->append(Unescaped(line));
                       });
  RE2::GlobalReplace(&text, kUnseen, "");
  RE2::GlobalReplace(&text, kSpace, " ");
  absl::StrReplaceAll({{"&quot;", "\""},
                       {"&amp;", "&"},
                       {"&lt;", "<"},
                       {"&gt;", ">"},
                       {"\u201c", "\""},
                       {"\u201d", "\""},
                       {"\u2018", "'"},
                       {"\u2019", "'"},
                       {"\uff1a", ": "},
                       {"\u2502", "|"},
                       {R"(\_)", "_"},
                       {R"(\[)", "["},
                       {R"(\])", "]"}},
                      &text);
  RE2::GlobalReplace(&text, kQuoting, "");
  RE2::GlobalReplace(&text, kEntry, "\n\\1");
  MendArchs(text);
  return text;
}

}  // namespace gfxdepot::gpu
