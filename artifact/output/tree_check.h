// Compares what is on disk with one entry of a cut.

#ifndef GFXDEPOT_ARTIFACT_OUTPUT_TREE_CHECK_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_TREE_CHECK_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/cut.h"
#include "os/file.h"

namespace gfxdepot::artifact {

// The extent's bytes, in PieceBuffer(), if `file` holds them intact.
std::optional<absl::string_view> ReadIntact(const File& file,
                                            const Extent& extent);

// What is wrong, as in Damage; empty if nothing is.
std::string FindDamage(const CutEntry& entry, const Path& path);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_TREE_CHECK_H_
