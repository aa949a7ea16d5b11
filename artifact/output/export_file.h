// One file that carries artifacts, with their signatures and pieces, to a site
// with no network. Written and read in bounded memory; docs/formats.md has the
// layout.

#ifndef GFXDEPOT_ARTIFACT_OUTPUT_EXPORT_FILE_H_
#define GFXDEPOT_ARTIFACT_OUTPUT_EXPORT_FILE_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"
#include "os/file.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

// Writes `file` whole or not at all, with each piece once and verified. Calls
// Fetch once for each artifact. It replaces only an export file (see
// CheckReplaceable). Returns the file's size.
absl::StatusOr<uint64_t> WriteExportFile(
    absl::Span<const SignedManifest> artifacts, PieceSource& source,
    const Path& file, const Progress& progress = {});

// An export file, as the source of its artifacts' pieces. Thread-safe.
class ExportFile final : public PieceSource {
 public:
  // Checks the manifests, the signatures, and that no piece is missing.
  // kDataLoss for a damaged or truncated file, kFailedPrecondition for a newer
  // format.
  static absl::StatusOr<ExportFile> Open(const Path& path);

  const std::vector<SignedManifest>& artifacts() const { return artifacts_; }

  absl::Status Fetch(absl::Span<const Digest> digests, Take take) override;

 private:
  struct Place {
    uint64_t offset;
    uint64_t size;
  };

  explicit ExportFile(File file) : file_(std::move(file)) {}

  absl::Status ReadRecords();

  File file_;
  std::vector<SignedManifest> artifacts_;
  absl::flat_hash_map<Digest, Place> places_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_OUTPUT_EXPORT_FILE_H_
