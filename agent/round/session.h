// A root's dealings with a depot, for `sync` and `agent`: probe, check in, run
// a round, report.

#ifndef GFXDEPOT_AGENT_ROUND_SESSION_H_
#define GFXDEPOT_AGENT_ROUND_SESSION_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/root/root.h"
#include "agent/round/options.h"
#include "agent/round/round.h"
#include "client/depot.h"

namespace gfxdepot::agent {

// The caller holds the root's claim. Each call locks the root only while it
// looks at it or changes it, and first finishes what an earlier run left
// undone.
class Session {
 public:
  // The depot must outlive it, and be acting as this host.
  Session(Root root, client::Depot& depot, SyncOptions options);

  // The host's state. It probes only if something has changed.
  absl::StatusOr<v1::HostReport> Report();

  absl::StatusOr<RoundResult> Sync(const std::optional<v1::Offer>& offer);

  client::Depot& depot() { return depot_; }

 private:
  absl::StatusOr<RootSite> Survey(LockedRoot& locked);

  const Root root_;
  client::Depot& depot_;
  SyncOptions options_;
  std::optional<HostFacts> host_;
  // From recovery, for the next round's report.
  std::vector<std::string> notes_;
};

// All of `sync`. A report that does not reach the depot afterwards is a note.
absl::StatusOr<RoundResult> SyncOnce(Session& session);

// `sync --dry-run`. It neither writes to the root nor reports.
absl::StatusOr<RoundResult> PreviewSync(const Root& root, client::Depot& depot,
                                        const SyncOptions& options);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_SESSION_H_
