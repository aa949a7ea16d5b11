// The flags of every command that reads an archive.

#ifndef GFXDEPOT_CLI_INGEST_FLAGS_H_
#define GFXDEPOT_CLI_INGEST_FLAGS_H_

#include "artifact/ingest/ingest.h"
#include "cli/command.h"

namespace gfxdepot::cli {

// Adds --name, --version, --rocm and --expect-targets, bound to `options`.
inline void DeclareIngestFlags(Flags& flags, artifact::IngestOptions& options) {
  flags.push_back({"--name", &options.name,
                   "Its name; the default is that of the library in it",
                   "NAME"});
  flags.push_back({"--version", &options.version,
                   "Its version; the default is the one that it states",
                   "VERSION"});
  flags.push_back(
      {"--rocm", &options.rocm_version,
       "The ROCm release that a pack of kernels alone was built for",
       "VERSION"});
  flags.push_back({"--expect-targets", &options.expect_targets,
                   "Fail unless every library has these targets", "LIST"});
}

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_INGEST_FLAGS_H_
