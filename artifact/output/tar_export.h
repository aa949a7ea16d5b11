// A cut as a layer of an image. The same cut and options give the same bytes.

#ifndef GFXDEPOT_ARTIFACT_OUTPUT_TAR_EXPORT_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_TAR_EXPORT_H_

#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/cut.h"
#include "artifact/manifest.h"
#include "artifact/output/draft.h"
#include "artifact/pieces.h"
#include "base/path.h"

namespace gfxdepot::artifact {

enum class TarCompression { kNone, kGzip, kZstd };

// By the file's name. Nothing for what is not named as a tar; kInvalidArgument
// for a tar that no image can have.
absl::StatusOr<std::optional<TarCompression>> TarCompressionOf(
    absl::string_view file);

// "/opt/rocm", for any way to spell that folder.
absl::StatusOr<std::string> ParsePrefix(absl::string_view text);

// "/" for packages, which are made to be unpacked there. Otherwise /opt/NAME.
std::string DefaultPrefix(const Manifest& manifest);

struct TarOptions {
  TarCompression compression = TarCompression::kNone;
  // As ParsePrefix gives it.
  std::string prefix = "/";
  Progress progress = {};
  // Shown the files, without the prefix and the links.
  std::function<absl::Status(const Path& tree)> on_tree = {};
};

// Writes `file` whole or not at all, and replaces only a tar of that kind.
absl::StatusOr<PackStats> WriteTar(const Cut& cut, PieceSource& source,
                                   const Path& file, const TarOptions& options);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_TAR_EXPORT_H_
