#include "client/token_file.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "os/saved_text.h"

namespace gfxdepot::client {
namespace {

absl::Status Unusable(absl::string_view message) {
  return WithReason(absl::UnauthenticatedError(message), "BAD_TOKEN_FILE");
}

}  // namespace

absl::StatusOr<std::string> ReadTokenFile(const Path& file) {
  const absl::StatusOr<std::string> text = ReadSavedText(file, 4096);
  if (!text.ok()) {
    return Unusable(absl::StrCat("the token file: ", text.status().message()));
  }
  const absl::string_view token = absl::StripAsciiWhitespace(*text);
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return Unusable(absl::StrCat(
        file.string(),
        " must hold one token and nothing else, as `gfxdepot token create` "
        "prints it"));
  }
  return std::string(token);
}

}  // namespace gfxdepot::client
