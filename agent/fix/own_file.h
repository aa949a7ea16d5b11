// Text files that gfxdepot puts among other people's. The last line of each is
// a comment with the digest of the rest, so that one which somebody else wrote,
// or has changed, is never replaced or removed.

#ifndef GFXDEPOT_AGENT_FIX_OWN_FILE_H_
#define GFXDEPOT_AGENT_FIX_OWN_FILE_H_

#include <string>

#include "absl/status/status.h"
#include "base/path.h"

namespace gfxdepot::agent {

// With that line, which starts with "#".
std::string Sealed(const std::string& text);

bool IsOwnFile(const Path& file);

// kFailedPrecondition if another's file is there.
absl::Status CheckMayWrite(const Path& file);

// Durably. A text that starts with "#!" can be run.
absl::Status WriteOwnFile(const Path& file, const std::string& text);

// Durably, if it is there and is ours.
absl::Status RemoveOwnFile(const Path& file);

// Those that an interrupted WriteFileDurably has left in the folder.
absl::Status RemoveDrafts(const Path& folder);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_OWN_FILE_H_
