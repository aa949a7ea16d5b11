// This process's user, in the forms that Windows' calls take.

#ifndef GFXDEPOT_OS_RIGHTS_WINDOWS_H_
#define GFXDEPOT_OS_RIGHTS_WINDOWS_H_

#include <string>

#include "os/calls_windows.h"

namespace gfxdepot {

// For a new file or folder that nobody but this user may open.
SECURITY_ATTRIBUTES* OwnerOnly();

// Whether it belongs to this user, or to the group that owns what an
// administrator makes.
bool IsOwn(HANDLE file);

// This process's token without an administrator's group and privileges. Null on
// failure.
Handle OrdinaryToken();

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_RIGHTS_WINDOWS_H_
