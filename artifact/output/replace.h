#ifndef GFXDEPOT_ARTIFACT_OUTPUT_REPLACE_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_REPLACE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/path.h"

namespace gfxdepot::artifact {

// kAlreadyExists unless `file` is missing, is empty, or has one of the
// `marks` of its kind at `offset`. `kind` is that in words: "a zip".
absl::Status CheckReplaceable(const Path& file,
                              absl::Span<const absl::string_view> marks,
                              absl::string_view kind, uint64_t offset = 0);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_REPLACE_H_
