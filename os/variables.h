// This process's environment variables.

#ifndef GFXDEPOT_OS_VARIABLES_H_
#define GFXDEPOT_OS_VARIABLES_H_

#include <map>
#include <optional>
#include <string>

namespace gfxdepot {

using Variables = std::map<std::string, std::string>;

// Changes to an inherited environment. A variable with no value is removed.
using EnvironmentChanges = std::map<std::string, std::optional<std::string>>;

std::optional<std::string> GetVariable(const std::string& name);

// All variables, as they would be with the changes made.
Variables ChangedEnvironment(const EnvironmentChanges& changes);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_VARIABLES_H_
