// The machine, and the user whom this process runs as.

#ifndef GFXDEPOT_OS_MACHINE_H_
#define GFXDEPOT_OS_MACHINE_H_

#include <string>
#include <vector>

#include "base/path.h"

namespace gfxdepot {

std::string HostName();

// The cores that this process may use.
int CoreCount();

// Whether this is root, or on Windows runs as an administrator.
bool IsAdministrator();

// Where programs keep this user's data, each in a folder of its name:
// ~/.local/share, or /var/lib for root or a user with no home; %LOCALAPPDATA%.
Path UserDataFolder();

// The same, but in the home folder for root too, if it has one.
Path HomeDataFolder();

// The same for settings: the user's own folder, then the machine's.
std::vector<Path> SettingsFolders();

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_MACHINE_H_
