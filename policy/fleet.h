// Questions about a fleet. Pure functions whose cost depends on the number of
// cohorts, not of hosts. Give them the cohorts of one channel; those with no
// live host are skipped. kInvalidArgument for bad rules in a stock.

#ifndef GFXDEPOT_POLICY_FLEET_H_
#define GFXDEPOT_POLICY_FLEET_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/tables.h"
#include "policy/stock.h"
#include "proto/catalog.pb.h"
#include "proto/coverage_report.pb.h"
#include "proto/fleet.pb.h"
#include "proto/summary.pb.h"

namespace gfxdepot::policy {

// The roots that a cohort's hosts are counted by: its own and their later ones
// in the channel. None if an earlier root is counted for them.
std::vector<const v1::CohortTraits*> CountedRoots(const v1::Cohort& cohort);

// The worst of their states. Nothing where there are no such roots.
std::optional<v1::Host::State> StateOf(const v1::Cohort& cohort,
                                       const Stock& stock);

// kInvalidArgument also for a family or a processor that does not exist.
absl::StatusOr<v1::CoverageReport> CoverageOf(
    absl::Span<const v1::Cohort> cohorts, const Stock& stock,
    const v1::CoverageFilter& filter);

// What CoverageOf counts of one cohort.
struct Share {
  std::string cohort_id;
  int64_t hosts = 0;
  // The rows that it is in.
  std::set<gpu::Processor> processors = {};
  // By processor and library.
  std::map<std::pair<std::string, std::string>, v1::CohortCoverage> cells = {};
  std::vector<v1::CoverageGap> gaps = {};
};

// For the cohorts that the filter leaves. It fails as CoverageOf does.
absl::StatusOr<std::vector<Share>> SharesOf(
    absl::Span<const v1::Cohort> cohorts, const Stock& stock,
    const v1::CoverageFilter& filter);

// See CohortCoverage.group.
std::string GroupOf(v1::CohortCoverage cell);

// Whether the filter leaves a processor its row, and a library its column.
bool HasRow(const gpu::Processor& processor, const v1::CoverageFilter& filter,
            const gpu::Tables& tables);
bool HasColumn(const std::string& name, const std::string& library,
               const v1::CoverageFilter& filter);

using PinnedVersions = google::protobuf::Map<std::string, std::string>;

// With `pins`, those are the cohorts' after the change.
absl::StatusOr<v1::Impact> ImpactOf(absl::Span<const v1::Cohort> cohorts,
                                    const Stock& before, const Stock& after,
                                    const PinnedVersions* pins = nullptr);

// The cohorts may be of any channels. A host that cannot use generic code or an
// override, for its OS or its HIP, keeps its own processors on the list.
v1::TargetList TargetsFor(absl::Span<const v1::Cohort> cohorts,
                          v1::TargetStrategy strategy,
                          const gpu::Tables& tables);

v1::ArtifactDiff Diff(const v1::ArtifactSummary& from,
                      const v1::ArtifactSummary& to);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_FLEET_H_
