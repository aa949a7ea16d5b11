#ifndef GFXDEPOT_CLI_HOST_FOLDER_OUTPUT_H_
#define GFXDEPOT_CLI_HOST_FOLDER_OUTPUT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/output/tree.h"

namespace gfxdepot::cli {

// Writes a cut to a folder of the user's, with what it can take from
// `old_folders`. A new folder appears whole or not at all: until then it has
// another name, under which a later call goes on with it. In one that exists,
// other files stay.
absl::StatusOr<artifact::TreeStats> WriteFolder(
    const artifact::Cut& cut, artifact::PieceSource& source, Path folder,
    const std::vector<std::string>& old_folders,
    const artifact::Progress& progress);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_FOLDER_OUTPUT_H_
