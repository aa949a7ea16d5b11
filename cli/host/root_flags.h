// The flags that say where libraries are installed.

#ifndef GFXDEPOT_CLI_HOST_ROOT_FLAGS_H_
#define GFXDEPOT_CLI_HOST_ROOT_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agent/program/place.h"
#include "agent/root/root.h"
#include "cli/command.h"

namespace gfxdepot::cli {

class RootFlags {
 public:
  explicit RootFlags(Flags& flags);

  // For commands that change it. What they write from now on can be read by
  // all, as programs and the check user need.
  // `hip_major` is that of what is to go in, if it is known.
  absl::StatusOr<agent::Root> ToChange(uint32_t hip_major = 0) const;

  bool in_program() const { return !into_.empty(); }
  // Nothing without --into.
  absl::StatusOr<std::optional<agent::ProgramPlace>> Program() const;

  // Each is empty unless it was given.
  const std::string& root() const { return root_; }
  const std::string& into() const { return into_; }

 private:
  std::string root_;
  std::string into_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_ROOT_FLAGS_H_
