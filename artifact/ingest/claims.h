#ifndef GFXDEPOT_ARTIFACT_INGEST_CLAIMS_H_
#define GFXDEPOT_ARTIFACT_INGEST_CLAIMS_H_

#include "absl/status/status.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"

namespace gfxdepot::artifact {

// Reads the headers of the stored code again, and gives kDataLoss with the
// reason FALSE_CLAIM unless they say what the manifest says. It expands only as
// much of a piece as it needs and so does not verify digests: `source` must
// hold verified pieces, and is called from several threads at once. Its
// failures are passed on.
absl::Status CheckClaims(const Manifest& manifest, PieceSource& source);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_CLAIMS_H_
