// What a server checks once, when an artifact comes in. It cannot tell a fresh
// upload from another release's, or from an import, so all meet the same rules.

#ifndef GFXDEPOT_ARTIFACT_INGEST_CLAIMS_H_
#define GFXDEPOT_ARTIFACT_INGEST_CLAIMS_H_

#include "absl/status/status.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"

namespace gfxdepot::artifact {

// Derives the summary again. One that differs, as another release's may, is
// kDataLoss with the reason FALSE_CLAIM unless the facts bear out its
// libraries. kFailedPrecondition for fields of a later release.
absl::Status CheckUploadedSummary(const Manifest& manifest);

// Reads the headers of the stored code again, and gives kDataLoss with the
// reason FALSE_CLAIM unless they say what the manifest says. It expands only as
// much of a piece as it needs and so does not verify digests: `source` must
// hold verified pieces, and is called from several threads at once. Its
// failures are passed on.
absl::Status CheckClaims(const Manifest& manifest, PieceSource& source);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_CLAIMS_H_
