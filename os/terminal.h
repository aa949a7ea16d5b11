// Asking the person who started this process.

#ifndef GFXDEPOT_OS_TERMINAL_H_
#define GFXDEPOT_OS_TERMINAL_H_

#include <string>

#include "absl/strings/string_view.h"

namespace gfxdepot {

// Whether standard input is a terminal.
bool CanAsk();

// Writes the question to standard error, and reads one line. Empty at the end
// of the input.
std::string Ask(absl::string_view question);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_TERMINAL_H_
