// For code that calls a POSIX system itself.

#ifndef GFXDEPOT_OS_ERROR_POSIX_H_
#define GFXDEPOT_OS_ERROR_POSIX_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/path.h"

namespace gfxdepot {

// The current errno as a status: "WHAT: No such file or directory".
absl::Status SystemError(absl::string_view what);

// The same, as "cannot ACTION PATH: why".
absl::Status Cannot(absl::string_view action, const Path& path);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_ERROR_POSIX_H_
