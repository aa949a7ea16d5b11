// Undoes what Windows, terminals, chat programs and JSON do to pasted text.

#ifndef GFXDEPOT_GPU_PASTED_TEXT_H_
#define GFXDEPOT_GPU_PASTED_TEXT_H_

#include <string>

#include "absl/strings/string_view.h"

namespace gfxdepot::gpu {

// Valid UTF-8 with "\n" between lines, no colours, quoting or escapes, and each
// arch spelled as LLVM spells it. `bytes` may be UTF-16 with a byte order mark.
std::string PlainText(absl::string_view bytes);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_PASTED_TEXT_H_
