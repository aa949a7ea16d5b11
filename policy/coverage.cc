// The matrix of processors against libraries.

#include <algorithm>

#include "base/status.h"
#include "gpu/releases.h"
#include "policy/fleet.h"
#include "policy/passage.h"
#include "policy/resolve.h"
#include "policy/supply.h"

namespace gfxdepot::policy {
namespace {

using gpu::Processor;

// A processor and a library.
using CellKey = std::pair<std::string, std::string>;

void Show(const Supply& supply, v1::CoverageCell& cell) {
  cell.set_fit(supply.fit.fit());
  cell.set_code_target(supply.fit.code_target());
  cell.set_reason(supply.fit.reason());
  cell.set_artifact_id(supply.artifact_id);
  cell.set_version(supply.version);
}

// Adds up the shares of one cell.
class Cell {
 public:
  // `share` must outlive it.
  void Add(const v1::CohortCoverage& share, int64_t hosts) {
    const auto count = [hosts](bool counts) { return counts ? hosts : 0; };
    sum_.set_hosts(sum_.hosts() + hosts);
    sum_.set_proven_hosts(sum_.proven_hosts() + count(share.proven()));
    sum_.set_failed_hosts(sum_.failed_hosts() + count(share.failed()));
    sum_.set_uncovered_hosts(sum_.uncovered_hosts() + count(share.uncovered()));
    sum_.set_broken_hosts(sum_.broken_hosts() + count(share.broken()));
    sum_.set_blocked_hosts(sum_.blocked_hosts() + count(share.blocked()));
    sum_.set_waiting_hosts(sum_.waiting_hosts() + count(share.waiting()));
    if (share.broken()) obstacles_[share.fit().reason()] += hosts;
    if (!share.installed_artifact_id().empty()) {
      installed_[share.installed_version()] += hosts;
    }
    due_.try_emplace({share.fit().fit(), share.artifact_id()}, 0, &share)
        .first->second.first += hosts;
  }

  void List(const v1::CohortCoverage& share, const Share& whole) {
    v1::CohortCoverage& listed = *sum_.add_cohorts() = share;
    listed.set_group(GroupOf(share));
    listed.set_cohort_id(whole.cohort_id);
    listed.set_hosts(whole.hosts);
  }

  // Between equals, the better fit comes first and wins.
  v1::CoverageCell Finish() && {
    if (due_.empty()) return std::move(sum_);
    const v1::CohortCoverage& most =
        *std::ranges::max_element(due_, {}, [](const auto& one) {
           return one.second.first;
         })->second.second;
    Show({most.fit(), most.artifact_id(), most.version()}, sum_);
    if (!obstacles_.empty()) {
      sum_.set_broken_reason(Ranked(obstacles_)[0].first);
    }
    for (const auto& [version, hosts] : Ranked(installed_)) {
      v1::CoverageCell::Installed& one = *sum_.add_installed();
      one.set_version(version);
      one.set_hosts(hosts);
    }
    return std::move(sum_);
  }

 private:
  using Counts = std::map<std::string, int64_t>;

  static std::vector<std::pair<std::string, int64_t>> Ranked(
      const Counts& counts) {
    std::vector<std::pair<std::string, int64_t>> ranked(counts.begin(),
                                                        counts.end());
    std::ranges::sort(ranked, {}, [](const auto& one) {
      return std::pair(-one.second, one.first);
    });
    return ranked;
  }

  v1::CoverageCell sum_;
  // The hosts on which each fit and artifact is due, and one of their shares.
  std::map<std::pair<v1::Fit, std::string>,
           std::pair<int64_t, const v1::CohortCoverage*>>
      due_;
  // Hosts, by reason and by version.
  Counts obstacles_;
  Counts installed_;
};

class Matrix {
 public:
  Matrix(const Stock& stock, const gpu::Tables& tables,
         const v1::CoverageFilter& filter)
      : builds_(stock.builds), tables_(tables), filter_(filter) {
    AddLibraries(stock.builds, libraries_);
    BlockHalts(builds_);
    ExcludePaused(builds_);
    for (const Contender& build : builds_) {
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
        if (HasColumn(name, library, filter)) columns_.insert(library);
      }
    }
    // A gate on a library that was never published must not pass.
    if (columns_.empty() && !filter.library().empty()) {
      columns_.insert(filter.library());
    }
  }

  // `share` must outlive it.
  void Add(const Share& share) {
    report_.set_hosts(report_.hosts() + share.hosts);
    for (const Processor& one : share.processors) rows_[one] += share.hosts;
    for (const auto& [key, cell] : share.cells) {
      columns_.insert(key.second);
      cells_[key].Add(cell, share.hosts);
      if (!filter_.processor().empty()) cells_[key].List(cell, share);
    }
    if (share.gaps.empty()) return;
    report_.mutable_gaps()->Add(share.gaps.begin(), share.gaps.end());
    report_.set_gap_hosts(report_.gap_hosts() + share.hosts);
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
  void AddRow(const Processor& processor) {
    if (HasRow(processor, filter_, tables_)) rows_.try_emplace(processor);
  }

  // By library, what a host with this one GPU would get if it followed one
  // name. Several names may hold a library; the best of them counts.
  absl::StatusOr<std::map<std::string, Supply>> Imagine(
      const Processor& processor) const {
    v1::Profile profile;
    profile.set_os(filter_.os());
    if (!filter_.rocm_version().empty()) {
      profile.add_hip_versions(gpu::HipOfRocm(filter_.rocm_version()).version);
    }
    profile.add_devices()->set_target(processor.name());
    std::map<std::string, Supply> best;
    for (const auto& [name, libraries] : libraries_) {
      ASSIGN_OR_RETURN(const v1::Resolution resolution,
                       Resolve(profile, builds_, {name}, tables_));
      for (const auto& [key, supply] : SuppliesOf(resolution, libraries_)) {
        if (!HasColumn(key.name, key.library, filter_)) continue;
        Supply& known = best.try_emplace(key.library, supply).first->second;
        if (supply.fit.fit() < known.fit.fit()) known = supply;
      }
    }
    return best;
  }

  absl::StatusOr<v1::CoverageRow> RowOf(const Processor& processor,
                                        int64_t hosts) {
    v1::CoverageRow row;
    row.set_processor(processor.name());
    if (const auto* info = tables_.Find(processor)) {
      row.set_family(info->family);
    }
    row.set_hosts(hosts);
    ASSIGN_OR_RETURN(const auto imagined, Imagine(processor));
    for (const std::string& library : columns_) {
      v1::CoverageCell& cell = *row.add_cells() =
          std::move(cells_[{processor.name(), library}]).Finish();
      cell.set_library(library);
      if (cell.hosts() > 0) continue;
      if (imagined.contains(library)) {
        Show(imagined.at(library), cell);
      } else {
        cell.set_fit(v1::FIT_NONE);
        cell.set_reason("nothing has been published");
      }
    }
    return row;
  }

  // With pauses and halts as exclusions.
  Shortlist builds_;
  const gpu::Tables& tables_;
  const v1::CoverageFilter& filter_;
  Libraries libraries_;
  std::set<std::string> columns_;
  // The hosts that have each processor.
  std::map<Processor, int64_t> rows_;
  std::map<CellKey, Cell> cells_;
  v1::CoverageReport report_;
};

}  // namespace

absl::StatusOr<v1::CoverageReport> CoverageOf(
    absl::Span<const v1::Cohort> cohorts, const Stock& stock,
    const v1::CoverageFilter& filter) {
  ASSIGN_OR_RETURN(const auto shares, SharesOf(cohorts, stock, filter));
  const auto tables = TablesFor(stock.rules);
  Matrix matrix(stock, *tables, filter);
  for (const Share& share : shares) matrix.Add(share);
  return std::move(matrix).Finish();
}

}  // namespace gfxdepot::policy
