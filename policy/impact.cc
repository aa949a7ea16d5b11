#include <optional>
#include <tuple>

#include "base/status.h"
#include "base/version.h"
#include "policy/condition.h"
#include "policy/fleet.h"
#include "policy/forecast.h"
#include "policy/resolve.h"
#include "policy/supply.h"

namespace gfxdepot::policy {
namespace {

// By name, the artifacts that a change brings.
using Arrivals = std::multimap<std::string, const v1::ArtifactSummary*>;

Arrivals ArrivalsOf(const Shortlist& before, const Shortlist& after) {
  Arrivals arrivals;
  for (const Contender& build : after) {
    if (FindContender(before, build.artifact->id()) == nullptr) {
      arrivals.emplace(build.artifact->name(), build.artifact.get());
    }
  }
  return arrivals;
}

// An arrival that is meant for hosts like this one and is newer than what
// it has. Null if there is none.
const v1::ArtifactSummary* Missed(const Arrivals& arrivals,
                                  const v1::Profile& profile,
                                  const std::string& name, const Supply& kept) {
  const auto [first, last] = arrivals.equal_range(name);
  for (auto arrival = first; arrival != last; ++arrival) {
    const v1::ArtifactSummary& artifact = *arrival->second;
    if ((artifact.os().empty() || artifact.os() == profile.os()) &&
        Version(artifact.version()) > Version(kept.version)) {
      return &artifact;
    }
  }
  return nullptr;
}

std::optional<v1::Effect::Kind> KindOfChange(const Supply& before,
                                             const Supply& after) {
  if (before.covered() && !after.covered()) return v1::Effect::LOSES_COVERAGE;
  if (after.fit.fit() < before.fit.fit()) return v1::Effect::GAINS;
  if (after.fit.fit() == v1::FIT_SUBSTITUTE &&
      before.fit.fit() != v1::FIT_SUBSTITUTE) {
    return v1::Effect::FALLS_TO_SUBSTITUTE;
  }
  if (before.artifact_id == after.artifact_id) return std::nullopt;
  return Version(after.version) < Version(before.version)
             ? v1::Effect::MOVES_TO_OLDER
             : v1::Effect::UPDATES;
}

std::string RefusalOf(const v1::Resolution& resolution, const std::string& id) {
  for (const v1::Choice& choice : resolution.choices()) {
    for (const v1::Refusal& refusal : choice.refusals()) {
      if (refusal.artifact_id() == id) return refusal.reason();
    }
  }
  return "";
}

// One side of a change, for one cohort.
struct Side {
  // A host with a malformed report has nothing on either side.
  Side(const v1::CohortTraits& traits, const Stock& stock,
       const gpu::Tables& tables, const Libraries& libraries)
      : resolution(
            Forecast(traits, stock, tables).Next().value_or(v1::Resolution())),
        supplies(SuppliesOf(resolution, libraries)),
        condition(traits, stock) {}

  Supply At(const SupplyKey& key) const {
    if (supplies.contains(key)) return supplies.at(key);
    Supply none;
    none.fit.set_fit(v1::FIT_NONE);
    none.fit.set_reason("nothing is left of it in the channel");
    return none;
  }

  const v1::Resolution resolution;
  const std::map<SupplyKey, Supply> supplies;
  const Condition condition;
};

// Whether a block takes from the hosts what they had only kept.
bool EndsService(const v1::Installation& installed, const SupplyKey& key,
                 const Side& before, const Side& after,
                 const v1::CohortTraits& traits) {
  return !after.At(key).covered() &&
         after.condition.BlockOn(installed, key.processor) &&
         !before.condition.BlockOn(installed, key.processor) &&
         ServedBy(installed, traits).contains(key.processor);
}

std::optional<v1::Effect> EffectOn(const SupplyKey& key, const Side& before,
                                   const Side& after, const Arrivals& arrivals,
                                   const v1::CohortTraits& traits) {
  const Supply due = before.At(key);
  const Supply gets = after.At(key);
  // What was due may not have come yet. The hosts move from what they run.
  Supply had = due;
  const v1::Installation* installed = FindInstallation(traits, key.name);
  const bool loses_kept = installed != nullptr && !due.covered() &&
                          EndsService(*installed, key, before, after, traits);
  if (loses_kept) had.fit.set_fit(v1::FIT_UNSPECIFIED);
  if (installed != nullptr && had.covered()) {
    had.artifact_id = installed->artifact_id();
    had.version = installed->version();
    if (had.artifact_id == gets.artifact_id &&
        had.artifact_id != due.artifact_id) {
      had.fit = gets.fit;
    }
  }
  const bool differs = loses_kept || KindOfChange(due, gets).has_value();
  v1::Effect effect;
  if (const auto kind = KindOfChange(had, gets); differs && kind) {
    effect.set_kind(*kind);
    effect.set_reason(*kind == v1::Effect::MOVES_TO_OLDER
                          ? RefusalOf(after.resolution, had.artifact_id)
                          : gets.fit.reason());
  } else if (differs) {
    if (Version(due.version) < Version(gets.version)) return std::nullopt;
    effect.set_kind(v1::Effect::LEFT_ON_OLD_VERSION);
    effect.set_reason(RefusalOf(after.resolution, due.artifact_id));
  } else if (const auto* missed =
                 Missed(arrivals, traits.profile(), key.name, gets)) {
    effect.set_kind(gets.covered() ? v1::Effect::LEFT_ON_OLD_VERSION
                                   : v1::Effect::LEFT_WITH_NOTHING);
    effect.set_reason(gets.covered() ? RefusalOf(after.resolution, missed->id())
                                     : gets.fit.reason());
  } else {
    return std::nullopt;
  }
  effect.set_name(key.name);
  effect.set_library(key.library);
  effect.set_processor(key.processor);
  effect.set_fit_before(had.fit.fit());
  effect.set_fit_after(gets.fit.fit());
  effect.set_version_before(had.version);
  effect.set_version_after(gets.version);
  return effect;
}

// Those who fare alike share one effect; the key also sorts them.
using Effects =
    std::map<std::tuple<v1::Effect::Kind, SupplyKey, std::string>, v1::Effect>;

Effects EffectsOn(const v1::CohortTraits& traits, const Side& before,
                  const Side& after, const Arrivals& arrivals) {
  std::map<SupplyKey, Supply> either = before.supplies;
  either.insert(after.supplies.begin(), after.supplies.end());
  Effects effects;
  for (const auto& [key, unused] : either) {
    if (const auto effect = EffectOn(key, before, after, arrivals, traits)) {
      effects[{effect->kind(), key, effect->SerializeAsString()}] = *effect;
    }
  }
  return effects;
}

}  // namespace

absl::StatusOr<v1::Impact> ImpactOf(absl::Span<const v1::Cohort> cohorts,
                                    const Stock& before, const Stock& after,
                                    const PinnedVersions* pins) {
  const auto old_tables = TablesFor(before.rules);
  const auto new_tables = TablesFor(after.rules);
  const Arrivals arrivals = ArrivalsOf(before.builds, after.builds);
  Libraries libraries;
  AddLibraries(before.builds, libraries);
  AddLibraries(after.builds, libraries);

  v1::Impact impact;
  Effects effects;
  for (const v1::Cohort& cohort : cohorts) {
    if (cohort.live_hosts() == 0) continue;
    Effects own;
    for (const v1::CohortTraits* root : CountedRoots(cohort)) {
      std::optional<v1::CohortTraits> repinned;
      if (pins != nullptr) {
        *repinned.emplace(*root).mutable_pinned_versions() = *pins;
      }
      own.merge(EffectsOn(
          *root, Side(*root, before, *old_tables, libraries),
          Side(repinned ? *repinned : *root, after, *new_tables, libraries),
          arrivals));
    }
    bool loses = false;
    for (const auto& [key, effect] : own) {
      loses |= effect.kind() == v1::Effect::LOSES_COVERAGE;
      v1::Effect& shared = effects.try_emplace(key, effect).first->second;
      shared.set_hosts(shared.hosts() + cohort.live_hosts());
      shared.add_cohort_ids(cohort.id());
    }
    if (loses) {
      impact.set_losing_hosts(impact.losing_hosts() + cohort.live_hosts());
    }
  }
  for (auto& [key, effect] : effects) *impact.add_effects() = std::move(effect);
  return impact;
}

}  // namespace gfxdepot::policy
