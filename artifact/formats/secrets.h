// Finds private keys and gfxdepot's tokens in a file, by its content.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_SECRETS_H_
#define GFXDEPOT_ARTIFACT_FORMATS_SECRETS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "artifact/formats/bytes.h"

namespace gfxdepot::artifact {

struct Secrets {
  bool private_key = false;
  bool token = false;
  // One of the texts that the caller named.
  bool known = false;
};

// Looks through UTF-16 and one layer of gzip, xz or zstd. Compiled code is not
// searched for keys, since libraries hold some for their self-tests. `path`
// counts only where content cannot tell. Fails only if `content` does.
absl::StatusOr<Secrets> FindSecrets(absl::string_view path,
                                    const ReadSome& content,
                                    absl::Span<const std::string> known = {});

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_SECRETS_H_
