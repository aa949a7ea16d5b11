// Folders of links, through which the loader finds some of a folder's libraries
// and not the rest.

#ifndef GFXDEPOT_AGENT_ROOT_LINK_FOLDER_H_
#define GFXDEPOT_AGENT_ROOT_LINK_FOLDER_H_

#include "absl/status/statusor.h"
#include "agent/host/loader.h"
#include "agent/root/root.h"

namespace gfxdepot::agent {

// A folder with just these links, which is made or completed if need be. It is
// named after them, so it needs no lock and never changes under a program. It
// lies in the root, or else among the data of a user who cannot write there.
absl::StatusOr<Path> LinkFolder(const Root& root, const LibraryFiles& links);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_LINK_FOLDER_H_
