// Any text as one word of a shell's command.

#ifndef GFXDEPOT_BASE_SHELL_H_
#define GFXDEPOT_BASE_SHELL_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"

namespace gfxdepot {

// For sh, bash and zsh.
inline std::string ShellWord(absl::string_view text) {
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

inline std::string FishWord(absl::string_view text) {
  return absl::StrCat(
      "'", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}}), "'");
}

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_SHELL_H_
