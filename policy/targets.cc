#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "gpu/releases.h"
#include "policy/build.h"
#include "policy/fleet.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

using gpu::Processor;
using gpu::ProcessorSet;

// One processor of the fleet.
struct Demand {
  // The code that every host with it can use, its own included.
  ProcessorSet usable;
  int64_t hosts = 0;
};

using Demands = std::map<Processor, Demand>;

bool HasHip(const v1::Profile& profile, int major, int minor) {
  return profile.hip_versions().empty() ||
         std::ranges::any_of(profile.hip_versions(), [&](const auto& hip) {
           return HipVersion::Parse(hip).AtLeast(major, minor);
         });
}

ProcessorSet SafeCodeFor(const Processor& device, const gpu::Tables& tables) {
  ProcessorSet code = {device};
  for (const gpu::Substitution& rule : tables.SubstitutionsFor(device)) {
    if (rule.verdict == gpu::Substitution::Verdict::kSafe) {
      code.insert(rule.code);
    }
  }
  return code;
}

void Intersect(const ProcessorSet& other, ProcessorSet& set) {
  std::erase_if(set, [&](const auto& one) { return !other.contains(one); });
}

ProcessorSet UsableCode(const Processor& device, const v1::Profile& profile,
                        v1::TargetStrategy strategy,
                        const gpu::Tables& tables) {
  ProcessorSet code = {device};
  if (strategy == v1::TARGET_STRATEGY_GENERIC) {
    const auto [major, minor] =
        HipVersion::Parse(gpu::FirstHipForGenericCode(device));
    const gpu::ProcessorInfo* info = tables.Find(device);
    if (info != nullptr && info->generic &&
        HasHip(profile, major.value_or(0), minor.value_or(0))) {
      code.insert(*info->generic);
    }
  }
  if (strategy == v1::TARGET_STRATEGY_SUBSTITUTE && profile.os() != "windows") {
    code = SafeCodeFor(device, tables);
    // An older runtime has one override, which must suit all of its GPUs.
    if (!HasHip(profile, 6, 3)) {
      for (const Processor& neighbour : ProcessorsOf(profile)) {
        Intersect(SafeCodeFor(neighbour, tables), code);
      }
      code.insert(device);
    }
  }
  return code;
}

// Code that some processor has no alternative to comes first, then what serves
// the most processors, then what is native to the most hosts. The usable sets
// of a family nest, so this greedy order gives the shortest list.
Processor NextTarget(const Demands& open) {
  std::map<Processor, std::tuple<bool, int, int64_t>> merits;
  for (const auto& [processor, demand] : open) {
    for (const Processor& code : demand.usable) {
      auto& [forced, processors, native_hosts] = merits[code];
      forced |= demand.usable.size() == 1;
      ++processors;
      if (code == processor) native_hosts = demand.hosts;
    }
  }
  return std::ranges::max_element(merits, {},
                                  [](const auto& one) { return one.second; })
      ->first;
}

// The code that serves each processor.
std::map<Processor, Processor> Assign(Demands open) {
  std::map<Processor, Processor> served_by;
  while (!open.empty()) {
    const Processor code = NextTarget(open);
    std::erase_if(open, [&](const auto& entry) {
      if (!entry.second.usable.contains(code)) return false;
      served_by.emplace(entry.first, code);
      return true;
    });
    // A host prefers its own code, if that is built anyway.
    if (served_by.contains(code)) served_by.at(code) = code;
  }
  return served_by;
}

}  // namespace

v1::TargetList TargetsFor(absl::Span<const v1::Cohort> cohorts,
                          v1::TargetStrategy strategy,
                          const gpu::Tables& tables) {
  const bool spans_channels =
      std::ranges::any_of(cohorts, [&](const v1::Cohort& cohort) {
        return cohort.traits().channel() != cohorts[0].traits().channel();
      });
  const auto hosts_of = [&](const v1::Cohort& cohort) {
    const bool counts = cohort.traits().rank() <=
                        (spans_channels ? v1::CohortTraits::FIRST
                                        : v1::CohortTraits::FIRST_IN_CHANNEL);
    return counts ? cohort.live_hosts() : 0;
  };
  Demands demands;
  for (const v1::Cohort& cohort : cohorts) {
    if (cohort.live_hosts() == 0) continue;
    const v1::Profile& profile = cohort.traits().profile();
    for (const Processor& processor : ProcessorsOf(profile)) {
      const ProcessorSet usable =
          UsableCode(processor, profile, strategy, tables);
      Demand& demand =
          demands.try_emplace(processor, Demand{usable}).first->second;
      Intersect(usable, demand.usable);
      demand.hosts += hosts_of(cohort);
    }
  }
  const std::map<Processor, Processor> served_by = Assign(demands);

  std::map<Processor, v1::TargetList::Entry> entries;
  for (const auto& [processor, code] : served_by) {
    entries[code].set_id(code.name());
    entries[code].add_processors(processor.name());
  }
  for (const v1::Cohort& cohort : cohorts) {
    if (cohort.live_hosts() == 0) continue;
    ProcessorSet used;
    for (const Processor& processor : ProcessorsOf(cohort.traits().profile())) {
      used.insert(served_by.at(processor));
    }
    for (const Processor& code : used) {
      entries[code].set_hosts(entries[code].hosts() + hosts_of(cohort));
    }
  }
  v1::TargetList list;
  std::vector<std::string> ids;
  for (auto& [code, entry] : entries) {
    ids.push_back(code.name());
    *list.add_targets() = std::move(entry);
  }
  list.set_cmake_list(absl::StrJoin(ids, ";"));
  return list;
}

}  // namespace gfxdepot::policy
