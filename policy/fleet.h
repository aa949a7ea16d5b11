// Questions about a fleet. Pure functions whose cost depends on the number of
// cohorts, not of hosts. Give them the cohorts of one channel; those with no
// live host are skipped. kInvalidArgument for bad rules in a stock.

#ifndef GFXDEPOT_POLICY_FLEET_H_
#define GFXDEPOT_POLICY_FLEET_H_

#include <set>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/tables.h"
#include "policy/blocks.h"
#include "policy/shortlist.h"
#include "proto/coverage_report.pb.h"
#include "proto/fleet.pb.h"
#include "proto/summary.pb.h"

namespace gfxdepot::policy {

// What a channel has, as the server knows it.
struct Stock {
  // Whether a host with that trust would accept the artifact's signatures.
  bool Satisfies(const v1::Trust& trust, const std::string& id) const;

  Shortlist builds = {};
  v1::GpuRules rules = {};
  // Artifact ids, with the public keys that have signed them.
  std::set<std::pair<std::string, std::string>> signatures = {};
  Rulings rulings = {};
  std::string catalog_id = {};
};

v1::Offer OfferOf(const Stock& stock);

// Excludes the other versions of each name that the cohort is pinned on.
void KeepToPins(const v1::CohortTraits& traits, Shortlist& builds);

// What the cohort's hosts will take from the stock, by their own planner: a
// choice for each name that they follow. It has no artifact where they can only
// keep what they have. `tables` stands for stock.rules.
absl::StatusOr<v1::Resolution> Foresee(const v1::CohortTraits& traits,
                                       const Stock& stock,
                                       const gpu::Tables& tables);
absl::StatusOr<v1::Resolution> Foresee(const v1::CohortTraits& traits,
                                       const Stock& stock);

// Whether the outcome counts against the artifact, not against the host.
bool IsFailure(v1::Outcome outcome);

// kInvalidArgument also for a family or a processor that does not exist.
absl::StatusOr<v1::CoverageReport> CoverageOf(
    absl::Span<const v1::Cohort> cohorts, const Stock& stock,
    const v1::CoverageFilter& filter);

absl::StatusOr<v1::Impact> ImpactOf(absl::Span<const v1::Cohort> cohorts,
                                    const Stock& before, const Stock& after);

// The cohorts may be of any channels. A host that cannot use generic code or an
// override, for its OS or its HIP, keeps its own processors on the list.
v1::TargetList TargetsFor(absl::Span<const v1::Cohort> cohorts,
                          v1::TargetStrategy strategy,
                          const gpu::Tables& tables);

v1::ArtifactDiff Diff(const v1::ArtifactSummary& from,
                      const v1::ArtifactSummary& to);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_FLEET_H_
