#include "policy/shortlist.h"

#include <algorithm>

#include "base/message.h"

namespace gfxdepot::policy {

const Exclusion* Contender::Excluded() const {
  const auto found = std::find_if(exclusions.rbegin(), exclusions.rend(),
                                  [](auto& one) { return !one.processor; });
  return found == exclusions.rend() ? nullptr : &*found;
}

const Exclusion* Contender::ExcludedOn(const std::string& processor) const {
  for (const Exclusion& exclusion : exclusions) {
    if (exclusion.processor == processor) return &exclusion;
  }
  return nullptr;
}

Shortlist ShortlistOf(const v1::Offer& offer) {
  Shortlist shortlist;
  for (const v1::Candidate& candidate : offer.candidates()) {
    Contender& build = shortlist.emplace_back();
    build.artifact =
        std::make_shared<v1::ArtifactSummary>(candidate.artifact());
    build.sequence = candidate.sequence();
    for (const v1::Block& block : candidate.blocks()) {
      build.exclusions.push_back({block.reason(), block.processor()});
    }
    if (!candidate.withheld_reason().empty()) {
      build.exclusions.push_back({candidate.withheld_reason()});
    }
    if (!candidate.has_rollout()) continue;
    build.passage = Passage{candidate.rollout().paused()};
    for (const auto& processor : candidate.rollout().passed_processors()) {
      build.passage->stretches[processor].reach = Reach::kPassed;
    }
  }
  return shortlist;
}

v1::Offer OfferOf(const Shortlist& shortlist, const v1::GpuRules& rules) {
  v1::Offer offer;
  *offer.mutable_rules() = rules;
  for (const Contender& build : shortlist) {
    v1::Candidate& candidate = *offer.add_candidates();
    *candidate.mutable_artifact() = *build.artifact;
    // No decision reads them, and they can outweigh all the rest.
    candidate.mutable_artifact()->clear_problems();
    candidate.set_sequence(build.sequence);
    for (const Exclusion& exclusion : build.exclusions) {
      if (exclusion.processor) {
        v1::Block& block = *candidate.add_blocks();
        block.set_processor(*exclusion.processor);
        block.set_reason(exclusion.reason);
      } else {
        candidate.set_withheld_reason(exclusion.reason);
      }
    }
    if (!build.passage) continue;
    candidate.mutable_rollout()->set_paused(build.passage->paused);
    for (const auto& [processor, stretch] : build.passage->stretches) {
      if (stretch.reach == Reach::kCanary) continue;
      candidate.mutable_rollout()->add_passed_processors(processor);
    }
  }
  return offer;
}

void Exclude(const std::string& artifact_id, const Exclusion& exclusion,
             Shortlist& shortlist) {
  for (Contender& build : shortlist) {
    if (build.artifact->id() != artifact_id) continue;
    build.exclusions.push_back(exclusion);
  }
}

const Contender* FindContender(const Shortlist& shortlist,
                               const std::string& artifact_id) {
  for (const Contender& build : shortlist) {
    if (build.artifact->id() == artifact_id) return &build;
  }
  return nullptr;
}

std::set<std::string> NamesOf(const Shortlist& shortlist) {
  std::set<std::string> names;
  for (const Contender& build : shortlist) names.insert(build.artifact->name());
  return names;
}

v1::GpuRules RulesFor(const v1::Trust& trust, const v1::GpuRules& offered) {
  v1::GpuRules rules = trust.keys().empty() ? offered : v1::GpuRules();
  for (const v1::SubstitutionOptIn& own : trust.opt_ins()) {
    if (!std::ranges::count(rules.opt_ins(), StableBytes(own), StableBytes)) {
      *rules.add_opt_ins() = own;
    }
  }
  return rules;
}

}  // namespace gfxdepot::policy
