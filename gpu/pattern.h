// RE2's own view of a string is not Abseil's.

#ifndef GFXDEPOT_GPU_PATTERN_H_
#define GFXDEPOT_GPU_PATTERN_H_

#include <re2/re2.h>

#include "absl/strings/string_view.h"

namespace gfxdepot::gpu {

inline bool Has(absl::string_view text, const RE2& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_PATTERN_H_
