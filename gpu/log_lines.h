// Reads text that has no fixed form: logs, errors, tables and typed names.

#ifndef GFXDEPOT_GPU_LOG_LINES_H_
#define GFXDEPOT_GPU_LOG_LINES_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/arch_mentions.h"
#include "gpu/sighting.h"
#include "gpu/tables.h"

namespace gfxdepot::gpu {

// Whether the text is a few names or ids as people type them, and no program's
// output.
bool IsTyped(absl::string_view text);

// A sighting for each GPU in each line, in order. `archs` are those of `text`.
// It stops after more than kMaxSightings.
std::vector<Sighting> ReadLogLines(absl::string_view text,
                                   absl::Span<const ArchMention> archs,
                                   bool typed, const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_LOG_LINES_H_
