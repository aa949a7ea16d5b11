// Reads an archive for a command that goes on to use it.

#ifndef GFXDEPOT_CLI_READING_H_
#define GFXDEPOT_CLI_READING_H_

#include <string>

#include "absl/status/statusor.h"
#include "artifact/ingest/ingest.h"

namespace gfxdepot::cli {

// Ingest, with a progress meter. Problems that are not fatal become notes.
absl::StatusOr<artifact::Ingested> ReadArchive(const std::string& activity,
                                               const Path& path,
                                               artifact::IngestOptions options,
                                               artifact::PieceSink& sink);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_READING_H_
