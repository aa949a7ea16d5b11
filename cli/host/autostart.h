// Having the agent start by itself, where the system has no unit for that. Each
// system has one source for it.

#ifndef GFXDEPOT_CLI_HOST_AUTOSTART_H_
#define GFXDEPOT_CLI_HOST_AUTOSTART_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agent/root/root.h"
#include "cli/command.h"

namespace gfxdepot::cli {

// Adds nothing on Linux.
void AddAutostartFlag(Flags& flags, bool& wanted);

// Stops any agent that was started so, and calls `enrol`. If that succeeds,
// this command's agent runs in the background from now on, and after each
// sign-in. Otherwise the earlier one goes on.
absl::Status SetUpAutostart(const Flags& flags, const agent::Root& root,
                            absl::FunctionRef<absl::Status()> enrol);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_AUTOSTART_H_
