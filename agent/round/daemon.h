// `sync` for ever.

#ifndef GFXDEPOT_AGENT_ROUND_DAEMON_H_
#define GFXDEPOT_AGENT_ROUND_DAEMON_H_

#include <stop_token>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "agent/round/session.h"
#include "base/pause.h"
#include "os/file.h"

namespace gfxdepot::agent {

// The pauses after failures in a row.
inline constexpr Backoff kRetries = {absl::Seconds(2), absl::Minutes(5)};

struct DaemonOptions {
  // The longest time between two rounds. A new offer starts one at once.
  absl::Duration interval = absl::Minutes(5);
  // For node-feature-discovery. Empty for none.
  Path feature_file = {};
};

// Logs what changes and tells the service manager how it is. It rides out every
// failure but wrong settings (kInvalidArgument) at its start. To end it,
// request `stop` and cancel the session's depot and checks.
absl::Status RunDaemon(Session& session, const DaemonOptions& options,
                       const std::stop_token& stop);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_DAEMON_H_
