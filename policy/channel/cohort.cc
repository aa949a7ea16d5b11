#include "policy/channel/cohort.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "base/version.h"

namespace gfxdepot::policy {
namespace {

// A card that computes makes up for any GPU that does not, and an integrated
// one for its like.
void AddUnusableGpus(const v1::HostReport& report, v1::CohortTraits& traits) {
  const auto& usable = report.profile().devices();
  if (!std::ranges::all_of(usable, &v1::Profile::Gpu::integrated)) return;
  std::set<std::pair<std::string, std::string>> gpus;
  for (const v1::Device& device : report.devices()) {
    if (!device.unusable_reason().empty() &&
        (usable.empty() || !device.integrated())) {
      gpus.emplace(device.processor(), device.unusable_reason());
    }
  }
  for (const auto& [processor, reason] : gpus) {
    v1::CohortTraits::UnusableGpu& gpu = *traits.add_unusable_gpus();
    gpu.set_processor(processor);
    gpu.set_reason(reason);
  }
}

}  // namespace

v1::CohortTraits TraitsOf(const v1::HostReport& report) {
  v1::CohortTraits traits;
  *traits.mutable_profile() = report.profile();
  traits.set_channel(report.channel());
  const std::set<std::string> names(report.names().begin(),
                                    report.names().end());
  traits.mutable_names()->Assign(names.begin(), names.end());
  traits.set_skips_validation(report.skips_validation());
  traits.set_in_program(report.in_program());
  const std::set<std::string> held_out(report.held_out_names().begin(),
                                       report.held_out_names().end());
  traits.mutable_held_out_names()->Assign(held_out.begin(), held_out.end());
  AddUnusableGpus(report, traits);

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

  std::set<std::tuple<std::string, std::string, std::string, v1::Outcome,
                      v1::Subject>>
      verdicts;
  for (const v1::ValidationResult& result : report.results()) {
    verdicts.emplace(result.artifact_id(), result.library(), result.processor(),
                     result.outcome(), result.subject());
  }
  for (const auto& [artifact_id, library, processor, outcome, subject] :
       verdicts) {
    v1::CohortTraits::Verdict& verdict = *traits.add_verdicts();
    verdict.set_artifact_id(artifact_id);
    verdict.set_library(library);
    verdict.set_processor(processor);
    verdict.set_outcome(outcome);
    verdict.set_subject(subject);
  }
  return traits;
}

void RankRoots(absl::Span<RootTraits> roots) {
  std::map<std::string, v1::CohortTraits*> first_in;
  for (auto& [traits, live] : roots) {
    traits.clear_rank();
    traits.clear_later_roots();
    if (!live) continue;
    const auto [first, added] = first_in.try_emplace(traits.channel(), &traits);
    if (!added) {
      *first->second->add_later_roots() = traits;
      traits.set_rank(v1::CohortTraits::LATER_IN_CHANNEL);
    } else if (first_in.size() > 1) {
      traits.set_rank(v1::CohortTraits::FIRST_IN_CHANNEL);
    }
  }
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

}  // namespace gfxdepot::policy
