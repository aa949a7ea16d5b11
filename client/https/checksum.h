// The SHA-256 that a publisher gives beside a download.

#ifndef GFXDEPOT_CLIENT_HTTPS_CHECKSUM_H_
#define GFXDEPOT_CLIENT_HTTPS_CHECKSUM_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/digest.h"
#include "base/path.h"

namespace gfxdepot::client {

// 64 hex digits in any case, also after "sha256:" or as a line of `sha256sum`.
absl::StatusOr<Digest> ParseChecksum(absl::string_view text);

// kDataLoss with the reason WRONG_SHA256 if the file has another, and
// kInvalidArgument if it is no regular file.
absl::Status CheckChecksum(const Path& file, const Digest& expected);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_HTTPS_CHECKSUM_H_
