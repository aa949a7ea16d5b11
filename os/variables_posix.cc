#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "absl/strings/str_split.h"
#include "os/variables.h"

namespace gfxdepot {

std::optional<std::string> GetVariable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Variables ChangedEnvironment(const EnvironmentChanges& changes) {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::pair<std::string, std::string> variable =
        absl::StrSplit(*entry, absl::MaxSplits('=', 1));
    variables.insert(variable);
  }
  for (const auto& [name, value] : changes) {
    if (value) {
      variables[name] = *value;
    } else {
      variables.erase(name);
    }
  }
  return variables;
}

}  // namespace gfxdepot
