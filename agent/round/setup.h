// What one `sync` or `agent` goes by: what it is given, over what the root
// remembers (root/settings.h). uplink.h does the same for the server.
//
// Most settings are remembered at once, whatever becomes of the round.
// An enrolled root's labels, channel and names wait until the server accepts
// them, as one that it refuses would fail every later round.

#ifndef GFXDEPOT_AGENT_ROUND_SETUP_H_
#define GFXDEPOT_AGENT_ROUND_SETUP_H_

#include <set>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "agent/root/root.h"
#include "agent/root/settings.h"
#include "agent/round/round.h"
#include "client/depot.h"

namespace gfxdepot::agent {

// Each call keeps `options` up to date, and tells its on_step of what the user
// would not expect. Unless it is a dry run, the caller holds the root's claim.
class Setup {
 public:
  static absl::StatusOr<Setup> Begin(Root root, SettingsChange change,
                                     bool dry_run, SyncOptions& options);

  // Before a check-in. A root of release 0.1.0 remembers nothing, but its
  // server has its last report.
  absl::Status Recall(client::Depot& depot, SyncOptions& options);

  // After one.
  absl::Status Settle(const SyncOptions& options);

 private:
  Setup(Root root, SettingsChange change, bool dry_run)
      : root_(std::move(root)), change_(std::move(change)), dry_run_(dry_run) {}

  void Apply(SyncOptions& options) const;
  absl::Status Save(const SyncOptions& options);
  void SayOnce(const std::string& line, const SyncOptions& options);

  Root root_;
  SettingsChange change_;
  bool dry_run_;
  // Without the servers.
  v1::RootSettings remembered_;
  bool recalled_ = false;
  std::set<std::string> said_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_SETUP_H_
