// The flags of the commands that give programs the libraries.

#ifndef GFXDEPOT_CLI_HOST_USE_FLAGS_H_
#define GFXDEPOT_CLI_HOST_USE_FLAGS_H_

#include <string>

#include "agent/round/refit.h"
#include "cli/host/root_flags.h"

namespace gfxdepot::cli {

class UseFlags {
 public:
  explicit UseFlags(Flags& flags);

  // Those of the root or the prefix, fitted to the GPUs that `inherited` shows.
  // With no flag, a user who has no root of their own uses the machine's.
  absl::StatusOr<agent::Trees> Trees(const Variables& inherited) const;

  // What programs get from those, or the program of --into from its fix and its
  // swap. It keeps within the GPUs that `inherited` shows.
  absl::StatusOr<Variables> VariablesFor(const Variables& inherited) const;

 private:
  RootFlags root_;
  std::string sysfs_root_ = "/sys";
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_USE_FLAGS_H_
