#include "policy/channel/public_view.h"

#include <algorithm>
#include <set>

#include "policy/passage.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

using Names = std::set<std::string>;

// The processors, but for the `settled` ones, on which a live host has a build
// of this name, and could prove this one or is doing so. Pins and holds may be
// lifted, and a later build may fail, so none of those count.
Names AwaitedOn(const Contender& build, const Names& settled,
                absl::Span<const v1::Cohort> cohorts,
                const gpu::Tables& tables) {
  const v1::ArtifactSummary& artifact = *build.artifact;
  Names awaited;
  const auto is_known = [&](const gpu::Processor& one) {
    return settled.contains(one.name()) || awaited.contains(one.name());
  };
  for (const v1::Cohort& cohort : cohorts) {
    const v1::Profile& profile = cohort.traits().profile();
    const auto* installed = FindInstallation(cohort.traits(), artifact.name());
    if (cohort.live_hosts() == 0 || installed == nullptr ||
        (installed->artifact_id() == artifact.id() && !installed->proven()) ||
        std::ranges::all_of(ProcessorsOf(profile), is_known)) {
      continue;
    }
    for (const auto& one : ServedAlone({build.artifact}, profile, tables)) {
      if (!settled.contains(one)) awaited.insert(one);
    }
  }
  return awaited;
}

// The processors that lack code of their own, and may run that of a `closed`.
Names StandingOn(const Names& closed, const v1::ArtifactSummary& artifact,
                 const gpu::Tables& tables) {
  Names own;
  for (const v1::TargetCode& code : artifact.targets()) {
    own.insert(code.id().substr(0, code.id().find(':')));
  }
  Names found;
  for (const auto& [device, info] : tables.processors()) {
    for (const gpu::Substitution& rule : tables.SubstitutionsFor(device)) {
      if (rule.enabled && closed.contains(rule.code.name()) &&
          own.contains(rule.code.name()) && !own.contains(device.name())) {
        found.insert(device.name());
      }
    }
  }
  return found;
}

void AddRollout(const Passage& passage, absl::Span<const v1::Cohort> cohorts,
                const gpu::Tables& tables, Contender& build) {
  Names passed;
  Names closed;
  for (const auto& [processor, stretch] : passage.stretches) {
    if (!stretch.halt_reason.empty()) {
      closed.insert(processor);
    } else if (stretch.reach != Reach::kCanary) {
      passed.insert(processor);
    }
  }
  closed.merge(AwaitedOn(build, passed, cohorts, tables));
  if (passage.paused || (passed.empty() && !closed.empty())) {
    build.exclusions.push_back({});
    return;
  }
  for (const std::string& one : StandingOn(closed, *build.artifact, tables)) {
    if (!passed.contains(one)) closed.insert(one);
  }
  for (const std::string& processor : closed) {
    build.exclusions.push_back({"", processor});
  }
}

}  // namespace

Stock PublicStock(const Listing& listing, const std::string& channel,
                  absl::Span<const v1::Cohort> cohorts) {
  const auto tables = TablesFor(listing.rules);
  Stock stock = ChannelStock(listing, channel);
  for (Contender& build : stock.builds) {
    if (const auto passage = std::exchange(build.passage, std::nullopt)) {
      AddRollout(*passage, cohorts, *tables, build);
    }
    for (Exclusion& exclusion : build.exclusions) {
      exclusion.reason = std::string(kWithheld);
    }
  }
  return stock;
}

}  // namespace gfxdepot::policy
