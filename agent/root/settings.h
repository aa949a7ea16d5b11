// How a root was set up. It remembers that, so that a command with fewer flags
// does not undo it.

#ifndef GFXDEPOT_AGENT_ROOT_SETTINGS_H_
#define GFXDEPOT_AGENT_ROOT_SETTINGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/root/root.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

inline constexpr char kDefaultChannel[] = "stable";

// Empty for a root that has none. kFailedPrecondition if they are damaged.
absl::StatusOr<v1::RootSettings> ReadSettings(const Root& root);

// The caller holds the root's claim. It writes only after a change.
absl::Status SaveSettings(const Root& root, const v1::RootSettings& settings);

// What one command says of them.
struct SettingsChange {
  struct Forget {
    bool keys = false;
    bool substitutes = false;
    bool labels = false;
    bool channel = false;
    bool names = false;
    bool check_command = false;
    bool keep_old = false;
    bool cdi_file = false;
  };

  // What is empty was not given. It has no servers.
  v1::RootSettings given = {};
  // These go back to their defaults, unless they are given.
  Forget forget = {};
};

// Each setting that is given replaces the remembered one whole. The servers
// stay as they are, and the channel is never empty. Pure.
v1::RootSettings Changed(v1::RootSettings remembered,
                         const SettingsChange& change);

// Those that the change leaves to memory, other than defaults: "channel beta".
// Pure.
std::vector<std::string> DescribeRemembered(const v1::RootSettings& remembered,
                                            const SettingsChange& change);

// Whether the root has no tree, no enrolment and no setting to remember.
bool HoldsNothing(const Root& root);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_SETTINGS_H_
