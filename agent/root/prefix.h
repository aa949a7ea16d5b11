// A prefix: one tree for a shared filesystem, with a record of what it is. No
// host owns it, and none writes to it.

#ifndef GFXDEPOT_AGENT_ROOT_PREFIX_H_
#define GFXDEPOT_AGENT_ROOT_PREFIX_H_

#include <optional>

#include "absl/status/statusor.h"
#include "agent/root/root.h"
#include "artifact/cut.h"
#include "artifact/manifest.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

struct Prefix {
  Root root;
  v1::PrefixRecord record;
};

// Describes `folder`, which holds `cut`: the code that `choice` lists, or if
// that is none, all of the manifest's. Nothing is written.
absl::StatusOr<Prefix> PrefixOf(const Path& folder,
                                const artifact::Manifest& manifest,
                                const artifact::Cut& cut,
                                const v1::Choice& choice);

absl::Status SavePrefix(const Prefix& prefix,
                        const artifact::Manifest& manifest);

// Nothing for a folder that has no record. kFailedPrecondition for a damaged or
// a newer one.
absl::StatusOr<std::optional<Prefix>> ReadPrefix(const Path& folder);

// Rehashes it. kDataLoss if it is not what was written.
absl::Status VerifyPrefix(const Prefix& prefix);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_PREFIX_H_
