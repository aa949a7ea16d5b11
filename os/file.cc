#include "os/file.h"

#include "absl/strings/str_replace.h"
#include "base/status.h"

namespace gfxdepot {

absl::StatusOr<std::string> ReadSavedText(const Path& file, size_t limit) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file, limit));
  return absl::StrReplaceAll(
      text,
      {{"\xef\xbb\xbf", ""}, {"\r\n", "\n"}, {"\r", "\n"}, {"\xc2\xa0", " "}});
}

}  // namespace gfxdepot
