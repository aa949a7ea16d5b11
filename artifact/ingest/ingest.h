// From archives, folders or single binaries to a manifest and pieces.

#ifndef GFXDEPOT_ARTIFACT_INGEST_INGEST_H_
#define GFXDEPOT_ARTIFACT_INGEST_INGEST_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "artifact/ingest/screen.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"
#include "os/file.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

struct Source {
  Path path;
  // For messages.
  std::string name;
};

struct IngestOptions {
  // Both default to what the upload holds.
  std::string name = {};
  std::string version = {};
  // The ROCm release that kernels alone were built for: "6.2.4".
  std::string rocm_version = {};
  // Targets that every library must have. Each may be a list with "," or ";".
  std::vector<std::string> expect_targets = {};
  ScreenOptions screen = {};
  // Counts bytes of the archives as they are on disk.
  Progress progress = {};
};

struct Ingested {
  // What was found, with every problem. It has an id if there is a manifest,
  // whose own summary does not name what was left out.
  v1::ArtifactSummary summary;
  // Absent if a problem is fatal.
  std::optional<Manifest> manifest;
};

// Reads each source once, on all cores and in bounded memory, as if all were
// unpacked into one folder. The same content and options give the same manifest
// bytes, in any order. What is wrong with the content is a problem in the
// summary; a status is for wrong options (kInvalidArgument), a path that cannot
// be read, and the sink's failures.
absl::StatusOr<Ingested> Ingest(absl::Span<const Source> sources,
                                const IngestOptions& options, PieceSink& sink);

inline absl::StatusOr<Ingested> Ingest(const Path& path,
                                       const IngestOptions& options,
                                       PieceSink& sink) {
  return Ingest({Source{path, path.string()}}, options, sink);
}

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_INGEST_H_
