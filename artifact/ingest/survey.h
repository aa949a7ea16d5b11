#ifndef GFXDEPOT_ARTIFACT_INGEST_SURVEY_H_
#define GFXDEPOT_ARTIFACT_INGEST_SURVEY_H_

#include "absl/status/statusor.h"
#include "artifact/cut.h"
#include "base/path.h"

namespace gfxdepot::artifact {

// Where a folder that was written from some cut holds that cut's pieces. It is
// good for copying from, and not for writing or verifying.
absl::StatusOr<Cut> Survey(const Path& folder);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SURVEY_H_
