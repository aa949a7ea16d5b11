#include "cli/host/autostart.h"

namespace gfxdepot::cli {

void AddAutostartFlag(Flags& /*flags*/, bool& /*wanted*/) {}

absl::Status SetUpAutostart(const Flags& /*flags*/, const agent::Root& /*root*/,
                            absl::FunctionRef<absl::Status()> /*enrol*/) {
  return absl::InvalidArgumentError("enable the unit gfxdepot-agent");
}

}  // namespace gfxdepot::cli
