#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/version.h"
#include "policy/channel/listing.h"
#include "policy/forecast.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

// The artifacts that live hosts of each channel have, would choose or wait for.
std::map<std::string, std::set<std::string>> NeededBuilds(
    const Listing& listing, absl::Span<const v1::Cohort> cohorts) {
  std::map<std::string, std::set<std::string>> in_use;
  std::map<std::string, Stock> stocks;
  const auto tables = TablesFor(listing.rules);
  for (const v1::Cohort& cohort : cohorts) {
    if (cohort.live_hosts() == 0) continue;
    const v1::CohortTraits& traits = cohort.traits();
    std::set<std::string>& ids = in_use[traits.channel()];
    for (const auto& installed : traits.installations()) {
      ids.insert(installed.artifact_id());
    }
    const auto [stock, added] = stocks.try_emplace(traits.channel());
    if (added) stock->second = ChannelStock(listing, traits.channel());
    const Forecast forecast(traits, stock->second, *tables);
    const v1::Resolution due = forecast.Due().value_or(v1::Resolution());
    for (const v1::Choice& choice : due.choices()) {
      ids.insert(choice.artifact_id());
    }
    for (const Gate& gate : forecast.Awaited(due)) ids.insert(gate.artifact_id);
  }
  return in_use;
}

bool IsPinned(const Listing& listing, const v1::ArtifactSummary& artifact) {
  return std::ranges::any_of(listing.pins, [&](const v1::Pin& pin) {
    return pin.name() == artifact.name() &&
           Version(pin.version()) == Version(artifact.version());
  });
}

using Builds = std::vector<const v1::ArtifactSummary*>;

// What a build competes in: its name, OS, CPU and HIP major version.
auto LineOf(const v1::ArtifactSummary& artifact) {
  return std::tuple(artifact.name(), artifact.os(), artifact.cpu(),
                    artifact.needs().hip_major());
}

// "6.2" for kernels alone of ROCm 6.2.4, and else empty.
std::string ReleaseOf(const v1::ArtifactSummary& artifact) {
  const std::string& version = artifact.needs().rocm_version();
  return version.substr(0, version.find('.', version.find('.') + 1));
}

// Adds the first `count` builds of each line. It also adds the first that has
// each target and may run on it, since those who download a zip, or have yet to
// join, are not live hosts. Kernels alone serve only their own ROCm release.
void KeepFirst(const Stock& stock, const Builds& builds, uint32_t count,
               std::set<std::string>& kept) {
  using Line = decltype(LineOf(*builds[0]));
  std::map<Line, uint32_t> earlier;
  std::set<std::tuple<Line, std::string, std::string, std::string>> served;
  for (const v1::ArtifactSummary* build : builds) {
    const Line line = LineOf(*build);
    if (earlier[line]++ < count) kept.insert(build->id());
    const Contender& listed = *FindContender(stock.builds, build->id());
    if (listed.passage && listed.passage->paused) continue;
    for (const v1::Library& library : build->libraries()) {
      for (const v1::TargetCode& code : library.targets()) {
        const std::string processor = code.id().substr(0, code.id().find(':'));
        if (listed.ExcludedOn(processor) == nullptr &&
            served.emplace(line, ReleaseOf(*build), library.name(), code.id())
                .second) {
          kept.insert(build->id());
        }
      }
    }
  }
}

// The channel's artifacts that its rules alone do not keep.
Builds BeyondRules(const Listing& listing, const std::string& name,
                   absl::Time now) {
  const ListedChannel& channel = listing.channels.at(name);
  const v1::Channel& rules = channel.settings;
  if (rules.keep_builds() == 0 && rules.keep_seconds() == 0) return {};
  Builds builds;
  builds.reserve(channel.publications.size());
  for (const auto& [id, publication] : channel.publications) {
    builds.push_back(listing.artifacts.at(id).summary.get());
  }
  const auto placement = [&](const v1::ArtifactSummary* build) {
    return channel.publications.at(build->id());
  };
  // A rule by age alone must not empty a channel that has gone quiet.
  const uint32_t count = std::max(rules.keep_builds(), 1U);
  const Stock stock = StockForAnyone(listing, name);
  std::set<std::string> kept;
  // Versions such as commit hashes say nothing of which is the latest.
  std::ranges::sort(builds, std::greater(), [&](const auto* build) {
    return placement(build).sequence;
  });
  KeepFirst(stock, builds, count, kept);
  std::ranges::sort(builds, std::greater(), [&](const auto* build) {
    return std::tuple(Version(build->version()), placement(build).sequence);
  });
  KeepFirst(stock, builds, count, kept);
  std::erase_if(builds, [&](const v1::ArtifactSummary* build) {
    return kept.contains(build->id()) ||
           now - placement(build).time < absl::Seconds(rules.keep_seconds());
  });
  return builds;
}

}  // namespace

std::vector<Retirement> PlanRetention(const Listing& listing,
                                      absl::Span<const v1::Cohort> cohorts,
                                      absl::Time now) {
  auto in_use = NeededBuilds(listing, cohorts);
  std::vector<Retirement> plan;
  std::map<std::string, int> holders;
  for (const auto& [name, channel] : listing.channels) {
    for (const auto& [id, publication] : channel.publications) ++holders[id];
    for (const auto* artifact : BeyondRules(listing, name, now)) {
      if (in_use[name].contains(artifact->id()) ||
          IsPinned(listing, *artifact)) {
        continue;
      }
      plan.push_back({name, artifact->id()});
      --holders[artifact->id()];
    }
  }
  for (Retirement& retirement : plan) {
    retirement.deleted = holders[retirement.artifact_id] == 0 &&
                         std::ranges::none_of(in_use, [&](const auto& used) {
                           return used.second.contains(retirement.artifact_id);
                         });
  }
  return plan;
}

}  // namespace gfxdepot::policy
