// Single values of Windows' registry.

#ifndef GFXDEPOT_OS_REGISTRY_WINDOWS_H_
#define GFXDEPOT_OS_REGISTRY_WINDOWS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"

namespace gfxdepot {

struct RegistryValue {
  enum class Hive { kUser, kMachine };

  // Nothing if it is not there, or is of another type.
  std::optional<std::string> Text() const;
  std::optional<uint32_t> Number() const;

  // Makes the key if need be.
  absl::Status Set(const std::string& text) const;
  // A missing one is no error.
  absl::Status Remove() const;

  Hive hive;
  // With backslashes.
  std::string key;
  std::string name;
};

// One of those that all of this user's programs start with. Nothing removes it.
// It reaches those that start from the desktop from now on.
absl::Status SetUserVariable(const std::string& name,
                             const std::optional<std::string>& value);
std::optional<std::string> UserVariable(const std::string& name);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_REGISTRY_WINDOWS_H_
