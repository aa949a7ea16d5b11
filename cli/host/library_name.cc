#include "cli/host/library_name.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "artifact/manifest.h"
#include "base/status.h"
#include "os/file.h"

namespace gfxdepot::cli {

absl::StatusOr<std::string> ParseLibraryName(const std::string& text) {
  const Path path = text;
  if ((path.has_parent_path() || !path.extension().empty()) && Exists(path)) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", text,
                     "\" is a path, not a library's name; put --from before "
                     "an archive or a folder"));
  }
  std::string name = absl::AsciiStrToLower(text);
  RETURN_IF_ERROR(artifact::CheckName(name));
  return name;
}

absl::StatusOr<client::WantedBuild> ParseWantedBuild(const std::string& text) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(text, absl::MaxSplits('=', 1));
  ASSIGN_OR_RETURN(std::string name, ParseLibraryName(parts.first));
  if (absl::StrContains(text, '=')) {
    RETURN_IF_ERROR(artifact::CheckVersion(parts.second));
  }
  return client::WantedBuild{std::move(name), parts.second};
}

}  // namespace gfxdepot::cli
