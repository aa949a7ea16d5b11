#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/version.h"
#include "policy/channel/listing.h"

namespace gfxdepot::policy {
namespace {

// The artifacts that live hosts of each channel have or would choose.
std::map<std::string, std::set<std::string>> NeededBuilds(
    const Listing& listing, absl::Span<const v1::Cohort> cohorts) {
  std::map<std::string, std::set<std::string>> in_use;
  for (const v1::Cohort& cohort : cohorts) {
    if (cohort.live_hosts() == 0) continue;
    const v1::CohortTraits& traits = cohort.traits();
    std::set<std::string>& ids = in_use[traits.channel()];
    for (const auto& installed : traits.installations()) {
      ids.insert(installed.artifact_id());
    }
    const v1::Resolution resolution =
        Foresee(traits, CohortStock(listing, traits))
            .value_or(v1::Resolution());
    for (const v1::Choice& choice : resolution.choices()) {
      ids.insert(choice.artifact_id());
    }
  }
  return in_use;
}

bool IsPinned(const Listing& listing, const v1::ArtifactSummary& artifact) {
  return std::ranges::any_of(listing.pins, [&](const v1::Pin& pin) {
    return pin.name() == artifact.name() &&
           Version(pin.version()) == Version(artifact.version());
  });
}

// The channel's artifacts that its rules alone do not keep.
std::vector<const v1::ArtifactSummary*> BeyondRules(
    const Listing& listing, const ListedChannel& channel, absl::Time now) {
  const v1::Channel& rules = channel.settings;
  if (rules.keep_builds() == 0 && rules.keep_seconds() == 0) return {};
  std::vector<const v1::ArtifactSummary*> artifacts;
  artifacts.reserve(channel.publications.size());
  for (const auto& [id, publication] : channel.publications) {
    artifacts.push_back(listing.artifacts.at(id).summary.get());
  }
  std::ranges::sort(artifacts, std::greater(), [&](const auto* artifact) {
    return std::tuple(Version(artifact->version()),
                      channel.publications.at(artifact->id()).sequence);
  });

  std::map<std::tuple<std::string, std::string, std::string, uint32_t>,
           uint32_t>
      newer_builds;
  std::vector<const v1::ArtifactSummary*> beyond;
  for (const v1::ArtifactSummary* artifact : artifacts) {
    const uint32_t newer =
        newer_builds[{artifact->name(), artifact->os(), artifact->cpu(),
                      artifact->needs().hip_major()}]++;
    const absl::Duration age =
        now - channel.publications.at(artifact->id()).time;
    // A rule by age alone must not empty a channel that has gone quiet.
    if (newer >= std::max(rules.keep_builds(), 1U) &&
        age >= absl::Seconds(rules.keep_seconds())) {
      beyond.push_back(artifact);
    }
  }
  return beyond;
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
    for (const auto* artifact : BeyondRules(listing, channel, now)) {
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
