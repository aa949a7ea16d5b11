// Where things are on Windows. Each is empty if it is not known.

#ifndef GFXDEPOT_OS_PLACES_WINDOWS_H_
#define GFXDEPOT_OS_PLACES_WINDOWS_H_

#include <vector>

#include "base/path.h"

namespace gfxdepot {

// System32, in which the driver puts HIP.
Path SystemFolder();

// Program Files, which only an administrator can change.
Path ProgramsFolder();

// Those in which people unpack things: their home folder, its desktop,
// downloads and documents wherever those have been moved, and the top of each
// built-in disk.
std::vector<Path> EverydayFolders();

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_PLACES_WINDOWS_H_
