// What the commands that read an archive share.

#ifndef GFXDEPOT_CLI_READING_H_
#define GFXDEPOT_CLI_READING_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/ingest/ingest.h"
#include "cli/command.h"
#include "client/https/archive_file.h"
#include "client/server_settings.h"

namespace gfxdepot::cli {

// The archive that `place` names, by its path or its URL. `sha256` may be
// empty.
absl::StatusOr<client::ArchiveFile> ObtainArchive(
    const std::string& place, const std::string& sha256,
    const client::ServerSettings& network);

// The archives that make up one artifact.
class ArchiveFlags {
 public:
  // Adds the paths and --sha256.
  explicit ArchiveFlags(Flags& flags);

  // Downloads those that have a URL. They last as long as this object.
  absl::StatusOr<std::vector<artifact::Source>> Obtain(
      const client::ServerSettings& network);

 private:
  std::vector<std::string> places_;
  std::vector<std::string> checksums_;
  std::vector<client::ArchiveFile> files_;
};

// Adds --allow-secret.
void AddScreenFlags(Flags& flags, artifact::ScreenOptions& options);

// Adds that, --name, --version, --rocm and --expect-targets.
void AddIngestFlags(Flags& flags, artifact::IngestOptions& options);

// All but the first fatal one, which is left to be the command's error.
std::vector<std::string> ProblemLines(const v1::ArtifactSummary& summary);

// If anything was left out, a note on how to keep it.
void NoteOmissions(const v1::ArtifactSummary& summary);

absl::StatusOr<artifact::Ingested> IngestWithMeter(
    const std::string& activity, absl::Span<const artifact::Source> sources,
    artifact::IngestOptions options, artifact::PieceSink& sink);

// The same, with the problems as notes.
absl::StatusOr<artifact::Ingested> ReadArchives(
    const std::string& activity, absl::Span<const artifact::Source> sources,
    const artifact::IngestOptions& options, artifact::PieceSink& sink);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_READING_H_
