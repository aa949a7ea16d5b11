// A cut as one zip, for machines that run no agent.

#ifndef GFXDEPOT_ARTIFACT_OUTPUT_ZIP_EXPORT_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_ZIP_EXPORT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/cut.h"
#include "artifact/manifest.h"
#include "artifact/output/tree.h"
#include "artifact/pieces.h"
#include "os/file.h"

namespace gfxdepot::artifact {

enum class ZipLayout {
  // The upload's own tree.
  kPlain,
  // These unpack over the program's folder, and hold a note on where that is.
  kHipSdk,
  kOllama,
};

// "plain", "hip-sdk" or "ollama"; kInvalidArgument for anything else.
absl::StatusOr<ZipLayout> ParseZipLayout(absl::string_view name);

struct ZipOptions {
  ZipLayout layout = ZipLayout::kPlain;
  // Lines to add to the note, such as the variables that the GPU needs.
  std::vector<std::string> notes = {};
  Progress progress = {};
  // Of the machine that it is for. It decides for kernels alone.
  std::string os = "windows";
};

// Two programs with the same version write the same bytes for the same zip.
std::string ZipWriterVersion();

// Writes `file` whole or not at all, and replaces only a zip (see
// CheckReplaceable). `cut` is one of `manifest`.
absl::StatusOr<TreeStats> WriteZip(const Manifest& manifest, const Cut& cut,
                                   PieceSource& source, const Path& file,
                                   const ZipOptions& options = {});

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_ZIP_EXPORT_H_
