// A root's dealings with a depot, for `sync` and `agent`: probe, check in, run
// a round, report.

#ifndef GFXDEPOT_AGENT_ROUND_SESSION_H_
#define GFXDEPOT_AGENT_ROUND_SESSION_H_

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/root/root.h"
#include "agent/round/round.h"
#include "agent/round/setup.h"
#include "base/pause.h"
#include "client/depot.h"
#include "os/file.h"

namespace gfxdepot::agent {

// A program as it was examined, which holds while its stamp is the same.
struct ExaminedProgram {
  ProgramFolder program;
  std::vector<std::string> watched;
  std::string stamp;
  bool counts_kernels;
};

// The caller holds the root's claim. Each call locks the root only while it
// looks at it or changes it, and first finishes what an earlier run left
// undone.
class Session {
 public:
  // The depot must outlive it, and be acting as this host. With no setup, the
  // options are all there is, and nothing is remembered.
  Session(Root root, client::Depot& depot, SyncOptions options,
          std::optional<Setup> setup = {});

  // The host's state. It probes only if something has changed.
  absl::StatusOr<v1::HostReport> Report();

  // Sends the report. See Depot::CheckIn.
  absl::StatusOr<v1::Offer> CheckIn(absl::Duration wait);

  absl::StatusOr<RoundResult> Sync(const std::optional<v1::Offer>& offer);

  const SyncOptions& options() const { return options_; }

 private:
  absl::StatusOr<RootSite> Survey(LockedRoot& locked,
                                  const std::optional<v1::Offer>& offer = {});
  void TakeNotes(LockedRoot& locked);

  const Root root_;
  client::Depot& depot_;
  SyncOptions options_;
  std::optional<Setup> setup_;
  std::optional<HostFacts> host_;
  std::optional<ExaminedProgram> program_;
  // Of the last round.
  std::vector<v1::ValidationResult> obstacles_;
  // From recovery, for the next round's report.
  std::vector<std::string> notes_;
};

// All of `sync`. It reports also after a failure. A report that does not reach
// the depot then is a note.
absl::StatusOr<RoundResult> SyncOnce(Session& session);

// `sync --dry-run`. It neither writes to the root nor reports.
absl::StatusOr<RoundResult> PreviewSync(const Root& root, client::Depot& depot,
                                        const SyncOptions& options);

// The pauses after failures in a row.
inline constexpr Backoff kRetries = {absl::Seconds(2), absl::Minutes(5)};

struct DaemonOptions {
  // The longest time between two rounds. A new offer starts one at once.
  absl::Duration interval = absl::Minutes(5);
  // For node-feature-discovery. Empty for none.
  Path feature_file = {};
  // Gives lines for the log.
  std::function<std::vector<std::string>()> after_round = {};
};

// `sync` for ever. Logs what changes and tells the service manager how it is.
// It rides out every failure but wrong settings (kInvalidArgument) at its
// start. To end it, request `stop` and cancel the session's depot and checks.
absl::Status RunDaemon(Session& session, const DaemonOptions& options,
                       const std::stop_token& stop);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_SESSION_H_
