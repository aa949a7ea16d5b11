// What a program needs that people start from Windows' desktop.

#ifndef GFXDEPOT_OS_DESKTOP_WINDOWS_H_
#define GFXDEPOT_OS_DESKTOP_WINDOWS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace gfxdepot {

// Whether its window was opened for this process, and closes with it.
bool HasOwnWindow();

// Closes that window, or leaves another's, and goes on without.
void LeaveWindow();

// Each starts this program again with those arguments, and does not wait.

// In a new window, once Windows has asked for an administrator's consent.
absl::Status StartAsAdministrator(const std::vector<std::string>& arguments);
// With no window, for as long as the user is signed in.
absl::Status StartInBackground(std::vector<std::string> arguments);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_DESKTOP_WINDOWS_H_
