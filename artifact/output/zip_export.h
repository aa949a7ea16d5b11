// One cut or several as one zip, for machines that run no agent.

#ifndef GFXDEPOT_ARTIFACT_OUTPUT_ZIP_EXPORT_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_ZIP_EXPORT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "artifact/cut.h"
#include "artifact/manifest.h"
#include "artifact/output/draft.h"
#include "artifact/pieces.h"
#include "gpu/program_releases.h"
#include "os/file.h"

namespace gfxdepot::artifact {

enum class ZipLayout {
  // The upload's own tree. Of several, each is in a folder of its name.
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
  // Of the layout's program. By default the newest with the first build's HIP.
  std::optional<gpu::ProgramRelease> release = {};
  // A plain zip gets a note too.
  bool always_note = false;
};

struct ZipPart {
  Manifest manifest;
  // One of `manifest`.
  Cut cut;
  // Those that go into a program's folder. Empty means all.
  std::vector<std::string> libraries = {};
};

// Two programs with the same version write the same bytes for the same zip.
std::string ZipWriterVersion();

// Writes `file` whole or not at all, and replaces only a zip (see
// CheckReplaceable). There is at least one part, and their names differ.
absl::StatusOr<PackStats> WriteZip(absl::Span<const ZipPart> parts,
                                   PieceSource& source, const Path& file,
                                   const ZipOptions& options);

// The same for one build.
absl::StatusOr<PackStats> WriteZip(const Manifest& manifest, const Cut& cut,
                                   PieceSource& source, const Path& file,
                                   const ZipOptions& options = {});

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_ZIP_EXPORT_H_
