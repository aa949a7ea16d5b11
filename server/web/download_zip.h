// Links to zips. One with a `name` is for that build alone, chosen together
// with all of the channel's. One without is for all that the program needs.

#ifndef GFXDEPOT_SERVER_WEB_DOWNLOAD_ZIP_H_
#define GFXDEPOT_SERVER_WEB_DOWNLOAD_ZIP_H_

#include <string>

#include "absl/status/statusor.h"
#include "server/web/download_question.h"

namespace gfxdepot::server::web {

// The path and query of a way's zip, which must not be empty. It names the
// builds, and has a fingerprint of the zip's content.
absl::StatusOr<std::string> LinkTo(const policy::Way& way,
                                   const Question& question,
                                   const std::string& channel,
                                   const policy::Shortlist& builds,
                                   const gpu::Tables& tables);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_DOWNLOAD_ZIP_H_
