#include "os/error_posix.h"

#include <cerrno>
#include <string>

#include "absl/strings/str_cat.h"

namespace gfxdepot {

absl::Status SystemError(absl::string_view what) {
  const bool no_room = errno == EFBIG;
  absl::Status status = absl::ErrnoToStatus(errno, what);
  if (no_room) return absl::ResourceExhaustedError(status.message());
  switch (status.code()) {
    // These codes speak of usage, limits and peers, never of a system call.
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kOk:
      return absl::InternalError(status.ok() ? what : status.message());
    default:
      return status;
  }
}

absl::Status Cannot(absl::string_view action, const Path& path) {
  const int number = errno;
  const std::string what = absl::StrCat("cannot ", action, " ", path.string());
  errno = number;
  return SystemError(what);
}

}  // namespace gfxdepot
