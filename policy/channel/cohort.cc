#include "policy/channel/cohort.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "base/version.h"

namespace gfxdepot::policy {

v1::CohortTraits TraitsOf(const v1::HostReport& report) {
  v1::CohortTraits traits;
  *traits.mutable_profile() = report.profile();
  traits.set_channel(report.channel());
  const std::set<std::string> names(report.names().begin(),
                                    report.names().end());
  traits.mutable_names()->Assign(names.begin(), names.end());
  traits.set_skips_validation(report.skips_validation());
  traits.set_in_program(report.in_program());

  // An empty message would count as a trait, and change the cohort's id.
  const v1::Trust& trust = report.trust();
  for (const auto& key : std::set(trust.keys().begin(), trust.keys().end())) {
    traits.mutable_trust()->add_keys(key);
  }
  std::map<std::string, v1::SubstitutionOptIn> opt_ins;
  for (const auto& one : trust.opt_ins()) opt_ins[StableBytes(one)] = one;
  for (const auto& [bytes, one] : opt_ins) {
    *traits.mutable_trust()->add_opt_ins() = one;
  }

  std::map<std::string, v1::KeptBlock> blocks;
  for (const auto& one : report.lost_blocks()) blocks[StableBytes(one)] = one;
  for (const auto& [bytes, one] : blocks) *traits.add_lost_blocks() = one;

  *traits.mutable_installations() = report.installations();
  std::sort(traits.mutable_installations()->begin(),
            traits.mutable_installations()->end(),
            [](const auto& a, const auto& b) { return a.name() < b.name(); });

  std::set<std::tuple<std::string, std::string, std::string, v1::Outcome>>
      verdicts;
  for (const v1::ValidationResult& result : report.results()) {
    verdicts.emplace(result.artifact_id(), result.library(), result.processor(),
                     result.outcome());
  }
  for (const auto& [artifact_id, library, processor, outcome] : verdicts) {
    v1::CohortTraits::Verdict& verdict = *traits.add_verdicts();
    verdict.set_artifact_id(artifact_id);
    verdict.set_library(library);
    verdict.set_processor(processor);
    verdict.set_outcome(outcome);
  }
  return traits;
}

std::vector<std::string> LabelsOf(const v1::HostReport& report) {
  std::vector<std::string> labels;
  for (const auto& [key, value] : report.labels()) {
    labels.push_back(absl::StrCat(key, "=", value));
  }
  std::ranges::sort(labels);
  return labels;
}

void ApplyPins(absl::Span<const v1::Pin> pins, const std::string& host,
               absl::Span<const std::string> labels, v1::CohortTraits& traits) {
  auto& pinned = *traits.mutable_pinned_versions();
  pinned.clear();
  for (const v1::Pin& pin : pins) {
    if (std::ranges::count(labels, pin.label()) == 0) continue;
    std::string& version = pinned[pin.name()];
    if (version.empty() || Version(pin.version()) < Version(version)) {
      version = pin.version();
    }
  }
  for (const v1::Pin& pin : pins) {
    if (pin.host() == host) pinned[pin.name()] = pin.version();
  }
}

v1::Host::State StateOf(const v1::CohortTraits& traits) {
  if (std::ranges::any_of(traits.verdicts(), [](const auto& verdict) {
        return verdict.outcome() != v1::OUTCOME_PASSED;
      })) {
    return v1::Host::FAILING;
  }
  if (traits.installations().empty()) return v1::Host::EMPTY;
  return std::ranges::all_of(traits.installations(), &v1::Installation::proven)
             ? v1::Host::PROVEN
             : v1::Host::UNPROVEN;
}

}  // namespace gfxdepot::policy
