// In which counts of coverage the hosts of a cohort are. The matrix adds these
// up, and a list of hosts selects by them.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/digest.h"
#include "base/message.h"
#include "base/status.h"
#include "policy/build.h"
#include "policy/condition.h"
#include "policy/fleet.h"
#include "policy/forecast.h"
#include "policy/resolve.h"
#include "policy/supply.h"

namespace gfxdepot::policy {
namespace {

using gpu::Processor;
using Supplies = std::map<SupplyKey, Supply>;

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

bool HostMatches(const v1::Profile& profile, const v1::CoverageFilter& filter) {
  return (filter.os().empty() || profile.os() == filter.os()) &&
         (filter.rocm_version().empty() ||
          std::ranges::any_of(profile.hip_versions(), [&](const auto& hip) {
            return ComesWithRocm(HipVersion::Parse(hip), filter.rocm_version());
          }));
}

// Those of the host's cards, or if it has none, of its integrated GPUs. Where
// the card cannot compute, no other GPU makes up for it.
ProcessorNames MainProcessors(const v1::CohortTraits& traits,
                              const v1::Resolution& resolution) {
  ProcessorNames cards;
  ProcessorNames integrated;
  for (const auto& gpu : traits.unusable_gpus()) cards.insert(gpu.processor());
  for (int i = 0; i < traits.profile().devices_size(); ++i) {
    (traits.profile().devices(i).integrated() ? integrated : cards)
        .insert(resolution.devices(i).processor());
  }
  cards.erase("");
  integrated.erase("");
  return cards.empty() && traits.unusable_gpus().empty() ? integrated : cards;
}

class Counter {
 public:
  Counter(const v1::Cohort& cohort, const v1::CohortTraits& root,
          const Stock& stock, const v1::CoverageFilter& filter)
      : cohort_(cohort),
        traits_(root),
        filter_(filter),
        condition_(traits_, stock) {}

  // Nothing if the filter rules out all of its processors.
  std::optional<Share> Count(const v1::Resolution& due,
                             const Libraries& libraries,
                             const gpu::Tables& tables) const {
    Share share = {cohort_.id(), cohort_.live_hosts()};
    const auto add_row = [&](const std::string& name) {
      const auto processor = Processor::Parse(name);
      if (processor.ok() && HasRow(*processor, filter_, tables)) {
        share.processors.insert(*processor);
      }
    };
    for (const v1::DeviceFit& device : due.devices()) {
      add_row(device.processor());
    }
    for (const auto& gpu : traits_.unusable_gpus()) add_row(gpu.processor());
    if (share.processors.empty() &&
        !(filter_.family().empty() && filter_.processor().empty())) {
      return std::nullopt;
    }
    const Supplies supplies = UsableSupplies(due, libraries);
    for (const auto& [key, supply] : supplies) {
      if (!std::ranges::count(share.processors, key.processor,
                              &Processor::name)) {
        continue;
      }
      // Several names may hold one library; the best of them counts.
      const auto [cell, added] =
          share.cells.try_emplace({key.processor, key.library});
      if (added || supply.fit.fit() < cell->second.fit().fit()) {
        cell->second = CellOf(key, supply);
      }
    }
    share.gaps = GapsOf(due, supplies);
    return share;
  }

 private:
  // An obstacle takes the place of whatever is due.
  Supplies UsableSupplies(const v1::Resolution& due,
                          const Libraries& libraries) const {
    Supplies supplies = SuppliesOf(due, libraries);
    for (const auto& gpu : traits_.unusable_gpus()) {
      for (const v1::Choice& choice : due.choices()) {
        for (const std::string& library : LibrariesOf(choice, libraries)) {
          supplies.try_emplace({choice.name(), library, gpu.processor()});
        }
      }
    }
    std::erase_if(supplies, [&](const auto& entry) {
      return !HasColumn(entry.first.name, entry.first.library, filter_);
    });
    for (auto& [key, supply] : supplies) {
      if (const auto* obstacle = condition_.Obstacle(key.name, key.processor)) {
        supply = {};
        supply.fit.set_processor(key.processor);
        supply.fit.set_fit(v1::FIT_NONE);
        supply.fit.set_reason(obstacle->reason);
      }
    }
    return supplies;
  }

  v1::CohortCoverage CellOf(const SupplyKey& key, const Supply& supply) const {
    v1::CohortCoverage cell;
    *cell.mutable_fit() = supply.fit;
    cell.set_artifact_id(supply.artifact_id);
    cell.set_version(supply.version);
    cell.set_broken(condition_.Obstacle(key.name, key.processor) != nullptr);
    const v1::Installation* installed = FindInstallation(traits_, key.name);
    if (installed && ServedBy(*installed, traits_).contains(key.processor)) {
      cell.set_installed_artifact_id(installed->artifact_id());
      cell.set_installed_version(installed->version());
      cell.set_blocked(condition_.BlockOn(*installed, key.processor));
    }
    for (const v1::CohortTraits::Verdict& verdict : traits_.verdicts()) {
      if (cell.broken() || verdict.processor() != key.processor ||
          (verdict.library() != key.library && !verdict.library().empty() &&
           verdict.subject() != v1::SUBJECT_CHECK_COMMAND)) {
        continue;
      }
      if (installed && installed->proven() && !cell.blocked() &&
          verdict.artifact_id() == installed->artifact_id() &&
          verdict.subject() == v1::SUBJECT_UNSPECIFIED) {
        cell.set_proven(true);
      }
      const std::string failed = condition_.FailedVersion(verdict, key.name);
      if (!failed.empty()) cell.set_failed_version(failed);
    }
    cell.set_failed(!cell.failed_version().empty());
    cell.set_uncovered(!supply.covered() && !cell.failed() && !cell.broken());
    cell.set_waiting(supply.covered() &&
                     supply.artifact_id != cell.installed_artifact_id());
    return cell;
  }

  // For each name that serves none of those processors, the reasons.
  std::map<std::string, std::set<std::string>> Unserved(
      const ProcessorNames& processors, const Supplies& supplies) const {
    if (processors.empty()) {
      const auto* obstacle = condition_.Obstacle("", "");
      if (obstacle) return {{filter_.library(), {obstacle->reason}}};
      // A host that has never had a GPU lacks nothing.
      if (traits_.profile().devices().empty()) return {};
      return {{filter_.library(), {"the processor of its GPU is not known"}}};
    }
    if (supplies.empty() && traits_.names().empty()) {
      return {{filter_.library(), {"nothing has been published"}}};
    }
    std::map<std::string, std::set<std::string>> unserved;
    std::set<std::string> served;
    for (const auto& [key, supply] : supplies) {
      if (!processors.contains(key.processor)) continue;
      unserved[key.name].insert(supply.fit.reason());
      if (supply.covered()) served.insert(key.name);
    }
    for (const std::string& name : served) unserved.erase(name);
    return unserved;
  }

  std::vector<v1::CoverageGap> GapsOf(const v1::Resolution& due,
                                      const Supplies& supplies) const {
    const ProcessorNames processors = MainProcessors(traits_, due);
    std::vector<v1::CoverageGap> gaps;
    for (const auto& [name, reasons] : Unserved(processors, supplies)) {
      v1::CoverageGap& gap = gaps.emplace_back();
      gap.set_name(name);
      gap.set_reason(absl::StrJoin(reasons, "; "));
      gap.set_group(ShortId(Digest::Of(StableBytes(gap)).hex()));
      gap.set_cohort_id(cohort_.id());
      gap.set_hosts(cohort_.live_hosts());
      gap.mutable_processors()->Assign(processors.begin(), processors.end());
    }
    return gaps;
  }

  const v1::Cohort& cohort_;
  const v1::CohortTraits& traits_;
  const v1::CoverageFilter& filter_;
  const Condition condition_;
};

// A host is in each count that any of its roots is in.
void Join(Share root, Share& host) {
  host.processors.merge(root.processors);
  host.cells.merge(root.cells);
  for (const auto& [key, other] : root.cells) {
    v1::CohortCoverage& cell = host.cells.at(key);
    cell.set_proven(cell.proven() || other.proven());
    cell.set_uncovered(cell.uncovered() || other.uncovered());
    cell.set_broken(cell.broken() || other.broken());
    cell.set_blocked(cell.blocked() || other.blocked());
    cell.set_waiting(cell.waiting() || other.waiting());
    if (cell.failed() || !other.failed()) continue;
    cell.set_failed(true);
    cell.set_failed_version(other.failed_version());
  }
  for (v1::CoverageGap& gap : root.gaps) {
    if (std::ranges::count(host.gaps, gap.name(), &v1::CoverageGap::name) ==
        0) {
      host.gaps.push_back(std::move(gap));
    }
  }
}

}  // namespace

std::vector<const v1::CohortTraits*> CountedRoots(const v1::Cohort& cohort) {
  const v1::CohortTraits& traits = cohort.traits();
  if (traits.rank() == v1::CohortTraits::LATER_IN_CHANNEL) return {};
  std::vector roots = {&traits};
  for (const auto& later : traits.later_roots()) roots.push_back(&later);
  return roots;
}

std::optional<v1::Host::State> StateOf(const v1::Cohort& cohort,
                                       const Stock& stock) {
  std::optional<v1::Host::State> worst;
  for (const v1::CohortTraits* root : CountedRoots(cohort)) {
    worst = WorseState(worst.value_or(v1::Host::EMPTY),
                       Condition(*root, stock).State());
  }
  return worst;
}

absl::StatusOr<std::vector<Share>> SharesOf(
    absl::Span<const v1::Cohort> cohorts, const Stock& stock,
    const v1::CoverageFilter& filter) {
  const auto tables = TablesFor(stock.rules);
  RETURN_IF_ERROR(CheckFilter(filter, *tables));
  Libraries libraries;
  AddLibraries(stock.builds, libraries);
  std::vector<Share> shares;
  for (const v1::Cohort& cohort : cohorts) {
    if (cohort.live_hosts() == 0) continue;
    const size_t earlier = shares.size();
    for (const v1::CohortTraits* root : CountedRoots(cohort)) {
      if (!HostMatches(root->profile(), filter)) continue;
      const auto due = Forecast(*root, stock, *tables).Due();
      // One host's malformed report must not take the report from the others.
      if (!due.ok()) continue;
      auto share =
          Counter(cohort, *root, stock, filter).Count(*due, libraries, *tables);
      if (!share) continue;
      if (shares.size() == earlier) {
        shares.push_back(*std::move(share));
      } else {
        Join(*std::move(share), shares.back());
      }
    }
  }
  return shares;
}

std::string GroupOf(v1::CohortCoverage cell) {
  cell.mutable_fit()->clear_effective_processor();
  return ShortId(Digest::Of(StableBytes(cell)).hex());
}

bool HasRow(const Processor& processor, const v1::CoverageFilter& filter,
            const gpu::Tables& tables) {
  if (processor.generic() ||
      (!filter.processor().empty() &&
       !absl::EqualsIgnoreCase(filter.processor(), processor.name()))) {
    return false;
  }
  if (filter.family().empty()) return true;
  const gpu::ProcessorInfo* info = tables.Find(processor);
  return info && absl::EqualsIgnoreCase(filter.family(), info->family);
}

bool HasColumn(const std::string& name, const std::string& library,
               const v1::CoverageFilter& filter) {
  return filter.library().empty() ||
         absl::EqualsIgnoreCase(filter.library(), name) ||
         absl::EqualsIgnoreCase(filter.library(), library);
}

}  // namespace gfxdepot::policy
