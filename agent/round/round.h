// One round over a root: plan, fetch, validate, switch, clean up.

#ifndef GFXDEPOT_AGENT_ROUND_ROUND_H_
#define GFXDEPOT_AGENT_ROUND_ROUND_H_

#include <optional>

#include "absl/status/statusor.h"
#include "agent/root/root.h"
#include "agent/round/options.h"
#include "agent/round/site.h"
#include "client/depot.h"
#include "proto/sync.pb.h"

namespace gfxdepot::agent {

struct RoundResult {
  v1::SyncReport report;
  // What stopped the first name that has ACTION_FAILED.
  absl::Status failure;
  // Something stood in the way that may pass, such as a busy GPU.
  bool worth_retrying = false;
};

// The root must have been recovered (publish.h). Without an offer, what is
// installed is still repaired and validated as needed. One name's trouble is
// part of the result; the call fails if the root itself cannot be changed.
absl::StatusOr<RoundResult> RunRound(LockedRoot& locked, const RootSite& site,
                                     const std::optional<v1::Offer>& offer,
                                     client::Depot& depot,
                                     const SyncOptions& options);

// What RunRound would do if every validation passed. It writes nothing.
absl::StatusOr<RoundResult> PreviewRound(const Root& root, const RootSite& site,
                                         const v1::Offer& offer,
                                         client::Depot& depot,
                                         const SyncOptions& options);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_ROUND_H_
