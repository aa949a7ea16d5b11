// Text that is shown to people, or given to their shells.

#ifndef GFXDEPOT_BASE_TEXT_H_
#define GFXDEPOT_BASE_TEXT_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace gfxdepot {

// Valid UTF-8, as a protobuf string must be: each bad byte becomes "?".
std::string ValidUtf8(absl::string_view bytes);

// As UTF-8, as much as can be read of UTF-16 that starts with a byte order
// mark.
std::string FromUtf16(absl::string_view bytes);

// Someone else's text, made safe for one line of a terminal or a log: control
// and direction-changing characters, line breaks included, become "?".
std::string Printable(absl::string_view text);

// "34.5 MB", in powers of 1000.
std::string FormatBytes(uint64_t bytes);

// "1 host", "2 hosts".
std::string Count(uint64_t number, absl::string_view noun);

// Any text as one word of a command: for sh, bash and zsh, for fish, and for
// PowerShell.
std::string ShellWord(absl::string_view text);
std::string FishWord(absl::string_view text);
std::string PowerShellWord(absl::string_view text);
// The same in a batch file, for text with no double quote and no line break.
std::string BatchWord(absl::string_view text);

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_TEXT_H_
