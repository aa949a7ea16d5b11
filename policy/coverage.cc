#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "gpu/releases.h"
#include "policy/build.h"
#include "policy/fleet.h"
#include "policy/resolve.h"
#include "policy/supply.h"

namespace gfxdepot::policy {
namespace {

using gpu::Processor;

// A processor and a library.
using CellKey = std::pair<std::string, std::string>;

// Several names may hold one library; the best of them counts.
std::map<CellKey, Supply> ByCell(const std::map<SupplyKey, Supply>& supplies) {
  std::map<CellKey, Supply> cells;
  for (const auto& [key, supply] : supplies) {
    const auto [entry, added] =
        cells.try_emplace({key.processor, key.library}, supply);
    if (supply.fit.fit() < entry->second.fit.fit()) entry->second = supply;
  }
  return cells;
}

bool HostMatches(const v1::Profile& profile, const v1::CoverageFilter& filter) {
  return (filter.os().empty() || profile.os() == filter.os()) &&
         (filter.rocm_version().empty() ||
          std::ranges::any_of(profile.hip_versions(), [&](const auto& hip) {
            return ComesWithRocm(HipVersion::Parse(hip), filter.rocm_version());
          }));
}

// Those of the host's cards, or if it has none, of its integrated GPUs.
std::set<std::string> MainProcessors(const v1::Profile& profile,
                                     const v1::Resolution& resolution) {
  std::set<std::string> cards;
  std::set<std::string> integrated;
  for (int i = 0; i < profile.devices_size(); ++i) {
    const std::string& processor = resolution.devices(i).processor();
    if (processor.empty()) continue;
    (profile.devices(i).integrated() ? integrated : cards).insert(processor);
  }
  return cards.empty() ? integrated : cards;
}

void Show(const Supply& supply, v1::CoverageCell& cell) {
  cell.set_fit(supply.fit.fit());
  cell.set_code_target(supply.fit.code_target());
  cell.set_reason(supply.fit.reason());
  cell.set_artifact_id(supply.artifact_id);
  cell.set_version(supply.version);
}

class Tally {
 public:
  Tally(const Stock& stock, const gpu::Tables& tables,
        const v1::CoverageFilter& filter)
      : stock_(stock), tables_(tables), filter_(filter) {
    AddLibraries(stock.builds, libraries_);
    for (const Contender& build : stock.builds) {
      name_of_[build.artifact->id()] = build.artifact->name();
      for (const v1::TargetCode& code : build.artifact->targets()) {
        if (auto target = gpu::Target::Parse(code.id()); target.ok()) {
          AddRow(target->processor());
        }
      }
    }
    for (const auto& [processor, info] : tables.processors()) {
      // A mode is no further chip. It gets a row from a host or a build.
      if (!processor.name().ends_with("-strict")) AddRow(processor);
    }
    for (const auto& [name, libraries] : libraries_) {
      for (const std::string& library : libraries) {
        if (Wanted(name, library)) columns_.insert(library);
      }
    }
    // A gate on a library that was never published must not pass.
    if (columns_.empty() && !filter.library().empty()) {
      columns_.insert(filter.library());
    }
  }

  void Count(const v1::Cohort& cohort) {
    const v1::CohortTraits& traits = cohort.traits();
    if (cohort.live_hosts() == 0 || !HostMatches(traits.profile(), filter_)) {
      return;
    }
    const auto resolution = Foresee(traits, stock_, tables_);
    // One host's malformed report must not take the report from the others.
    if (!resolution.ok()) return;
    std::set<Processor> processors;
    for (const v1::DeviceFit& device : resolution->devices()) {
      const auto processor = Processor::Parse(device.processor());
      if (processor.ok() && AddRow(*processor)) processors.insert(*processor);
    }
    if (processors.empty() &&
        !(filter_.family().empty() && filter_.processor().empty())) {
      return;
    }
    report_.set_hosts(report_.hosts() + cohort.live_hosts());
    for (const Processor& one : processors) rows_[one] += cohort.live_hosts();
    const auto supplies = WantedSupplies(*resolution);
    for (const auto& [key, supply] : ByCell(supplies)) {
      CountCell(cohort, key, supply);
    }
    AddGaps(cohort, *resolution, supplies);
  }

  absl::StatusOr<v1::CoverageReport> Finish() && {
    report_.mutable_libraries()->Assign(columns_.begin(), columns_.end());
    for (const bool present : {true, false}) {
      for (const auto& [processor, hosts] : rows_) {
        if ((hosts > 0) != present) continue;
        ASSIGN_OR_RETURN(*report_.add_rows(), RowOf(processor, hosts));
      }
    }
    return std::move(report_);
  }

 private:
  struct Cell {
    v1::CoverageCell counts;
    // The hosts that get each supply, told apart by fit and artifact.
    std::map<std::pair<v1::Fit, std::string>, std::pair<int64_t, Supply>>
        shares;
  };

  std::string FamilyOf(const Processor& processor) const {
    const gpu::ProcessorInfo* info = tables_.Find(processor);
    return info == nullptr ? "" : info->family;
  }

  // False if the filter rules the processor out.
  bool AddRow(const Processor& processor) {
    const bool wanted =
        !processor.generic() &&
        (filter_.processor().empty() ||
         absl::EqualsIgnoreCase(filter_.processor(), processor.name())) &&
        (filter_.family().empty() ||
         absl::EqualsIgnoreCase(filter_.family(), FamilyOf(processor)));
    if (wanted) rows_.try_emplace(processor);
    return wanted;
  }

  bool Wanted(const std::string& name, const std::string& library) const {
    return filter_.library().empty() ||
           absl::EqualsIgnoreCase(filter_.library(), name) ||
           absl::EqualsIgnoreCase(filter_.library(), library);
  }

  std::map<SupplyKey, Supply> WantedSupplies(
      const v1::Resolution& resolution) const {
    std::map<SupplyKey, Supply> supplies = SuppliesOf(resolution, libraries_);
    std::erase_if(supplies, [&](const auto& entry) {
      return !Wanted(entry.first.name, entry.first.library);
    });
    return supplies;
  }

  // Sets whether the cohort has proven, and has failed, the cell's library.
  void Judge(const v1::CohortTraits& traits, const CellKey& key,
             v1::CohortCoverage& state) const {
    for (const v1::CohortTraits::Verdict& verdict : traits.verdicts()) {
      if (verdict.processor() != key.first) continue;
      const auto name = name_of_.find(verdict.artifact_id());
      const bool offered = name != name_of_.end();
      if (verdict.library() != key.second &&
          !(verdict.library().empty() && offered &&
            libraries_.at(name->second).contains(key.second))) {
        continue;
      }
      if (offered && IsFailure(verdict.outcome())) state.set_failed(true);
      if (verdict.outcome() == v1::OUTCOME_PASSED &&
          std::ranges::count(traits.installations(), verdict.artifact_id(),
                             &v1::Installation::artifact_id) > 0) {
        state.set_proven(true);
      }
    }
  }

  void CountCell(const v1::Cohort& cohort, const CellKey& key,
                 const Supply& supply) {
    const int64_t hosts = cohort.live_hosts();
    v1::CohortCoverage state;
    Judge(cohort.traits(), key, state);
    columns_.insert(key.second);
    Cell& cell = cells_[key];
    v1::CoverageCell& counts = cell.counts;
    counts.set_hosts(counts.hosts() + hosts);
    if (!supply.covered()) {
      counts.set_uncovered_hosts(counts.uncovered_hosts() + hosts);
    }
    if (state.proven()) counts.set_proven_hosts(counts.proven_hosts() + hosts);
    if (state.failed()) counts.set_failed_hosts(counts.failed_hosts() + hosts);
    cell.shares.try_emplace({supply.fit.fit(), supply.artifact_id}, 0, supply)
        .first->second.first += hosts;
    if (filter_.processor().empty()) return;
    state.set_cohort_id(cohort.id());
    state.set_hosts(hosts);
    *state.mutable_fit() = supply.fit;
    state.set_artifact_id(supply.artifact_id);
    state.set_version(supply.version);
    *counts.add_cohorts() = std::move(state);
  }

  void AddGaps(const v1::Cohort& cohort, const v1::Resolution& resolution,
               const std::map<SupplyKey, Supply>& supplies) {
    if (resolution.devices().empty()) return;
    // For each name that serves no GPU, the reasons.
    std::map<std::string, std::set<std::string>> unserved;
    std::set<std::string> served;
    const std::set<std::string> processors =
        MainProcessors(cohort.traits().profile(), resolution);
    for (const auto& [key, supply] : supplies) {
      if (!processors.contains(key.processor)) continue;
      unserved[key.name].insert(supply.fit.reason());
      if (supply.covered()) served.insert(key.name);
    }
    for (const std::string& name : served) unserved.erase(name);

    if (processors.empty()) {
      unserved[filter_.library()] = {"the processor of its GPU is not known"};
    } else if (supplies.empty() && cohort.traits().names().empty()) {
      unserved[filter_.library()] = {"nothing has been published"};
    }
    for (const auto& [name, reasons] : unserved) {
      v1::CoverageGap& gap = *report_.add_gaps();
      gap.set_cohort_id(cohort.id());
      gap.set_hosts(cohort.live_hosts());
      gap.set_name(name);
      gap.mutable_processors()->Assign(processors.begin(), processors.end());
      gap.set_reason(absl::StrJoin(reasons, "; "));
    }
    if (!unserved.empty()) {
      report_.set_gap_hosts(report_.gap_hosts() + cohort.live_hosts());
    }
  }

  // What a host with this one GPU would get if it followed one name.
  absl::StatusOr<std::map<CellKey, Supply>> Imagine(
      const Processor& processor) const {
    v1::Profile profile;
    profile.set_os(filter_.os());
    if (!filter_.rocm_version().empty()) {
      profile.add_hip_versions(gpu::HipOfRocm(filter_.rocm_version()).version);
    }
    profile.add_devices()->set_target(processor.name());
    std::map<SupplyKey, Supply> supplies;
    for (const auto& [name, libraries] : libraries_) {
      ASSIGN_OR_RETURN(const v1::Resolution resolution,
                       Resolve(profile, stock_.builds, {name}, tables_));
      supplies.merge(WantedSupplies(resolution));
    }
    return ByCell(supplies);
  }

  absl::StatusOr<v1::CoverageRow> RowOf(const Processor& processor,
                                        int64_t hosts) {
    v1::CoverageRow row;
    row.set_processor(processor.name());
    row.set_family(FamilyOf(processor));
    row.set_hosts(hosts);
    ASSIGN_OR_RETURN(const auto imagined, Imagine(processor));
    for (const std::string& library : columns_) {
      const CellKey key = {processor.name(), library};
      Cell& counted = cells_[key];
      v1::CoverageCell& cell = *row.add_cells() = std::move(counted.counts);
      cell.set_library(library);
      const auto commonest =
          std::ranges::max_element(counted.shares, {}, [](const auto& share) {
            return std::pair(share.second.second.covered(), share.second.first);
          });
      if (commonest != counted.shares.end()) {
        Show(commonest->second.second, cell);
      } else if (imagined.contains(key)) {
        Show(imagined.at(key), cell);
      } else {
        cell.set_fit(v1::FIT_NONE);
        cell.set_reason("nothing has been published");
      }
    }
    return row;
  }

  const Stock& stock_;
  const gpu::Tables& tables_;
  const v1::CoverageFilter& filter_;
  Libraries libraries_;
  // By artifact id.
  std::map<std::string, std::string> name_of_;
  std::set<std::string> columns_;
  // The hosts that have each processor.
  std::map<Processor, int64_t> rows_;
  std::map<CellKey, Cell> cells_;
  v1::CoverageReport report_;
};

// A misspelt filter would match no host, and so hide every gap.
absl::Status CheckFilter(const v1::CoverageFilter& filter,
                         const gpu::Tables& tables) {
  if (!filter.processor().empty()) {
    RETURN_IF_ERROR(Processor::Parse(filter.processor()).status());
  }
  if (!filter.os().empty() && filter.os() != "linux" &&
      filter.os() != "windows") {
    return absl::InvalidArgumentError("the OS must be linux or windows");
  }
  if (!filter.rocm_version().empty() &&
      !HipVersion::Parse(filter.rocm_version()).major.has_value()) {
    return absl::InvalidArgumentError("write the ROCm version like 6 or 6.4");
  }
  std::set<std::string> families;
  for (const auto& [processor, info] : tables.processors()) {
    if (absl::EqualsIgnoreCase(info.family, filter.family())) return {};
    if (!processor.generic()) families.insert(info.family);
  }
  if (filter.family().empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the family must be one of ", absl::StrJoin(families, ", ")));
}

}  // namespace

absl::StatusOr<v1::CoverageReport> CoverageOf(
    absl::Span<const v1::Cohort> cohorts, const Stock& stock,
    const v1::CoverageFilter& filter) {
  ASSIGN_OR_RETURN(const auto tables, TablesFor(stock.rules));
  RETURN_IF_ERROR(CheckFilter(filter, *tables));
  Tally tally(stock, *tables, filter);
  for (const v1::Cohort& cohort : cohorts) tally.Count(cohort);
  return std::move(tally).Finish();
}

}  // namespace gfxdepot::policy
