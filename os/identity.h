// What two names, or a name and "~", stand for.

#ifndef GFXDEPOT_OS_IDENTITY_H_
#define GFXDEPOT_OS_IDENTITY_H_

#include <string>

#include "base/path.h"

namespace gfxdepot {

// Whether both lead to one file or folder, by any kind of link or mount.
bool IsSameFile(const Path& one, const Path& other);

// Whether `inner`, which need not exist, is `folder` or lies beneath it.
bool LiesWithin(const Path& inner, const Path& folder);

// That user's, or for "" that of the user whom this process runs as. Empty if
// there is no such user.
Path HomeFolder(const std::string& user);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_IDENTITY_H_
