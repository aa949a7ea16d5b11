#include "policy/passage.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/version.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

// A build, with the processors that it would serve.
struct Option {
  Contender* build;
  ProcessorNames processors;
  bool passed;
};

// The options of one name, the newest first.
void PreferPassed(const std::vector<Option>& options,
                  std::map<std::string, std::string>& notes) {
  for (const Option& option : options) {
    const auto stands_in = [&](const Option& other) {
      return other.passed &&
             std::ranges::includes(other.processors, option.processors);
    };
    if (option.passed || std::ranges::none_of(options, stands_in)) continue;
    const std::string why = "has not passed a canary on " +
                            absl::StrJoin(option.processors, " and ");
    option.build->exclusions.push_back({"it " + why});
    if (&option != &options.front()) continue;
    const v1::ArtifactSummary& artifact = *option.build->artifact;
    notes[artifact.name()] =
        absl::StrCat(artifact.name(), " ", artifact.version(), " ", why,
                     ", so it was passed over.");
  }
}

}  // namespace

ProcessorNames ProcessorNamesOf(const v1::Profile& profile) {
  ProcessorNames names;
  for (const gpu::Processor& one : ProcessorsOf(profile)) {
    names.insert(one.name());
  }
  return names;
}

ProcessorNames ServedBy(const v1::Choice& choice) {
  ProcessorNames processors;
  for (const v1::DeviceFit& device : choice.devices()) {
    if (device.fit() != v1::FIT_NONE) processors.insert(device.processor());
  }
  return processors;
}

ProcessorNames ServedAlone(const Contender& build, const v1::Profile& profile,
                           const gpu::Tables& tables) {
  Shortlist alone = {{build.artifact, 0, build.exclusions}};
  std::erase_if(alone[0].exclusions,
                [](const Exclusion& one) { return !one.processor; });
  const auto resolution = Resolve(profile, alone, {}, tables);
  return resolution.ok() ? ServedBy(resolution->choices(0)) : ProcessorNames();
}

Reach ReachOn(const Passage& passage, const ProcessorNames& processors,
              bool validates) {
  Reach least = Reach::kOpen;
  for (const std::string& processor : processors) {
    const auto found = passage.stretches.find(processor);
    if (found == passage.stretches.end()) return Reach::kCanary;
    least = std::min(
        least, validates ? found->second.reach : found->second.unproven_reach);
  }
  return least;
}

std::string WhyHalted(const Passage& passage,
                      const ProcessorNames& processors) {
  for (const auto& [processor, stretch] : passage.stretches) {
    if (stretch.halt_reason.empty() || !processors.contains(processor)) {
      continue;
    }
    return absl::StrCat("its rollout halted on ", processor, ": ",
                        stretch.halt_reason);
  }
  return "";
}

void BlockHalts(Shortlist& builds) {
  for (Contender& build : builds) {
    if (!build.passage) continue;
    for (const auto& [processor, stretch] : build.passage->stretches) {
      if (stretch.halt_reason.empty()) continue;
      build.exclusions.push_back(
          {"its rollout halted: " + stretch.halt_reason, processor});
    }
  }
}

void ExcludePaused(Shortlist& builds) {
  for (Contender& build : builds) {
    if (build.passage && build.passage->paused) {
      build.exclusions.push_back({kPaused});
    }
  }
}

std::map<std::string, std::string> KeepToPassed(
    const v1::Profile& profile, const std::set<std::string>& exempt,
    const gpu::Tables& tables, Shortlist& builds) {
  if (std::ranges::none_of(builds, [](auto& one) { return !!one.passage; })) {
    return {};
  }
  std::map<std::string, std::vector<Option>> by_name;
  for (Contender& build : builds) {
    const bool free = !build.passage || exempt.contains(build.artifact->id());
    if (!free && build.passage->paused) build.exclusions.push_back({kPaused});
    if (build.Excluded() != nullptr) continue;
    const ProcessorNames served = ServedAlone(build, profile, tables);
    if (served.empty()) continue;
    by_name[build.artifact->name()].push_back(
        {&build, served,
         free || ReachOn(*build.passage, served) != Reach::kCanary});
  }
  std::map<std::string, std::string> notes;
  for (auto& [name, options] : by_name) {
    std::ranges::sort(options, std::greater(), [](const Option& option) {
      return std::pair(Version(option.build->artifact->version()),
                       option.build->sequence);
    });
    PreferPassed(options, notes);
  }
  return notes;
}

}  // namespace gfxdepot::policy
