// The central decision: which artifact of each name goes to a host, and under
// which environment. Pure functions.
//
// An override belongs to a process, so the names are resolved together: each
// device gets one effective processor, and every cut is made for it. The best
// plan covers the most discrete GPUs, then the most devices; then it prefers
// native code to generic to substitutes, then the newest version, then the
// latest publication.

#ifndef GFXDEPOT_POLICY_RESOLVE_H_
#define GFXDEPOT_POLICY_RESOLVE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/tables.h"
#include "policy/shortlist.h"
#include "proto/device.pb.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::policy {

// Gives one choice for each of `names`, in order, or if that is empty for each
// name on offer, sorted. That nothing fits, or that a name is not on offer, is
// no error: the choice then has no artifact, and its devices say why.
// kInvalidArgument for a malformed target in the profile.
absl::StatusOr<v1::Resolution> Resolve(const v1::Profile& profile,
                                       const Shortlist& shortlist,
                                       absl::Span<const std::string> names,
                                       const gpu::Tables& tables);

// The same for an offer as it stands. kInvalidArgument also for bad rules.
absl::StatusOr<v1::Resolution> Resolve(const v1::Profile& profile,
                                       const v1::Offer& offer,
                                       absl::Span<const std::string> names);

inline bool Served(const v1::Choice& choice) {
  return !choice.artifact_id().empty();
}

// As Tables::WithUsable, but at no cost where there are no rules.
std::shared_ptr<const gpu::Tables> TablesFor(const v1::GpuRules& rules);

// Those of its devices that are known.
gpu::ProcessorSet ProcessorsOf(const v1::Profile& profile);

// A profile that holds only devices: those that have no unusable_reason, in
// order. One whose processor is not known keeps its place, with an empty
// target. Devices without a node are numbered as if after one CPU node.
v1::Profile ProfileOf(const v1::DeviceList& devices);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_RESOLVE_H_
