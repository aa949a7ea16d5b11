// The names of libraries, as people type them.

#ifndef GFXDEPOT_CLI_HOST_LIBRARY_NAME_H_
#define GFXDEPOT_CLI_HOST_LIBRARY_NAME_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/choice.h"

namespace gfxdepot::cli {

// In lower case. An archive in its place gets an error that points to --from.
absl::StatusOr<std::string> ParseLibraryName(const std::string& text);

// "NAME" or "NAME=VERSION".
absl::StatusOr<client::WantedBuild> ParseWantedBuild(const std::string& text);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_LIBRARY_NAME_H_
