// The content of a member that is not on disk. Limits go by its stated size, so
// any other is damage.

#ifndef GFXDEPOT_ARTIFACT_INGEST_MEMBER_CONTENT_H_
#define GFXDEPOT_ARTIFACT_INGEST_MEMBER_CONTENT_H_

#include "absl/status/status.h"
#include "artifact/ingest/archive.h"

namespace gfxdepot::artifact {

// `out` has room for the member's size.
absl::Status ReadContent(const Member& member, char* out);

// Into an empty temporary file, with holes for its zeros.
absl::Status CopyContent(const Member& member, const File& file);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_MEMBER_CONTENT_H_
