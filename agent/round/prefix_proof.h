// Proving a prefix on one node, and telling the server of that.

#ifndef GFXDEPOT_AGENT_ROUND_PREFIX_PROOF_H_
#define GFXDEPOT_AGENT_ROUND_PREFIX_PROOF_H_

#include <string>

#include "absl/status/statusor.h"
#include "agent/host/probe.h"
#include "agent/root/prefix.h"
#include "agent/round/uplink.h"

namespace gfxdepot::agent {

struct PrefixProof {
  HostFacts host;
  // With this node's environment, and the results.
  v1::Install install;
};

// On the GPUs that this process may see. It needs no right to write there.
// Fails with the reason NOTHING_FITS if the prefix serves none of them.
absl::StatusOr<PrefixProof> ProvePrefix(const Prefix& prefix,
                                        ProbeOptions probe);

// The prefix counts as a root of this host that a rollback holds, so no rollout
// waits for it. Its credential is among the user's data. Returns the host.
absl::StatusOr<std::string> ReportPrefix(const Prefix& prefix,
                                         const PrefixProof& proof,
                                         UplinkOptions uplink);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_PREFIX_PROOF_H_
