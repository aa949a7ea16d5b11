// Questions about a fleet. Pure functions whose cost depends on the number of
// cohorts, not of hosts. Give them the cohorts of one channel; those with no
// live host are skipped. kInvalidArgument for bad rules in an offer.

#ifndef GFXDEPOT_POLICY_FLEET_H_
#define GFXDEPOT_POLICY_FLEET_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/tables.h"
#include "proto/coverage_report.pb.h"
#include "proto/fleet.pb.h"
#include "proto/summary.pb.h"

namespace gfxdepot::policy {

// The channel's offer as a cohort sees it: the other versions of a pinned name
// are withheld.
v1::Offer OfferFor(const v1::CohortTraits& traits, v1::Offer offer);

// What a cohort's hosts choose from a channel's offer: they keep to their pins,
// and pass over the artifacts that they have failed.
absl::StatusOr<v1::Resolution> ResolveFor(const v1::CohortTraits& traits,
                                          const v1::Offer& offer,
                                          const gpu::Tables& tables);

// Whether the outcome counts against the artifact, not against the host.
bool IsFailure(v1::Outcome outcome);

// kInvalidArgument also for a family or a processor that does not exist.
absl::StatusOr<v1::CoverageReport> CoverageOf(
    absl::Span<const v1::Cohort> cohorts, const v1::Offer& offer,
    const v1::CoverageFilter& filter);

absl::StatusOr<v1::Impact> ImpactOf(absl::Span<const v1::Cohort> cohorts,
                                    const v1::Offer& before,
                                    const v1::Offer& after);

// The cohorts may be of any channels. A host that cannot use generic code or an
// override, for its OS or its HIP, keeps its own processors on the list.
v1::TargetList TargetsFor(absl::Span<const v1::Cohort> cohorts,
                          v1::TargetStrategy strategy,
                          const gpu::Tables& tables);

v1::ArtifactDiff Diff(const v1::ArtifactSummary& from,
                      const v1::ArtifactSummary& to);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_FLEET_H_
