#include "policy/fleet.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/version.h"
#include "policy/planner.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

using Strings = std::set<std::string>;

template <typename Codes>
Strings Ids(const Codes& codes) {
  Strings ids;
  for (const v1::TargetCode& code : codes) ids.insert(code.id());
  return ids;
}

Strings Needs(const v1::ArtifactSummary& artifact) {
  const v1::RuntimeNeeds& needs = artifact.needs();
  Strings all(needs.libraries().begin(), needs.libraries().end());
  const auto add = [&](absl::string_view what, const std::string& value) {
    if (!value.empty()) all.insert(absl::StrCat(what, value));
  };
  add("", artifact.os());
  add("", artifact.cpu());
  add("ROCm ", needs.rocm_version());
  add("glibc ", needs.glibc());
  add("GLIBCXX ", needs.libstdcxx());
  if (needs.hip_major() != 0) add("HIP ", absl::StrCat(needs.hip_major()));
  uint32_t object = 0;
  uint32_t bundle = 0;
  for (const v1::TargetCode& code : artifact.targets()) {
    object = std::max(object, code.code_object_version());
    bundle = std::max(bundle, code.compressed_bundle_version());
  }
  if (object != 0) add("code object v", absl::StrCat(object));
  if (bundle != 0) add("compressed bundle v", absl::StrCat(bundle));
  return all;
}

void Compare(const Strings& from, const Strings& to,
             google::protobuf::RepeatedPtrField<std::string>* gained,
             google::protobuf::RepeatedPtrField<std::string>* lost) {
  for (const std::string& one : to) {
    if (!from.contains(one)) *gained->Add() = one;
  }
  for (const std::string& one : from) {
    if (!to.contains(one)) *lost->Add() = one;
  }
}

// A report names what is installed, but not its cut or its environment.
RootFacts FactsOf(const v1::CohortTraits& traits, const Shortlist& builds) {
  RootFacts root = {.profile = traits.profile(),
                    .names = {traits.names().begin(), traits.names().end()},
                    .skips_validation = traits.skips_validation(),
                    .in_program = traits.in_program()};
  std::map<std::string, Strings> validated_on;
  for (const v1::CohortTraits::Verdict& verdict : traits.verdicts()) {
    validated_on[verdict.artifact_id()].insert(verdict.processor());
    if (IsFailure(verdict.outcome())) {
      root.failures.emplace(verdict.artifact_id(), verdict.processor());
    }
  }
  const Strings on_offer = NamesOf(builds);
  for (const v1::Installation& installed : traits.installations()) {
    if (!on_offer.contains(installed.name())) continue;
    InUse& in_use = root.installed[installed.name()];
    const Contender* build = FindContender(builds, installed.artifact_id());
    // Of a build that the channel lacks nothing is known, so a host that is
    // held on one is foreseen as after its release.
    in_use.artifact =
        build ? build->artifact : std::make_shared<v1::ArtifactSummary>();
    if (build && installed.held()) root.held.insert(installed.name());
    in_use.processors = validated_on[installed.artifact_id()];
    if (!in_use.processors.empty()) continue;
    for (const gpu::Processor& processor : ProcessorsOf(traits.profile())) {
      in_use.processors.insert(processor.name());
    }
  }
  return root;
}

}  // namespace

bool Stock::Satisfies(const v1::Trust& trust, const std::string& id) const {
  return trust.keys().empty() ||
         std::ranges::any_of(trust.keys(), [&](const std::string& key) {
           return signatures.contains({id, key});
         });
}

v1::Offer OfferOf(const Stock& stock) {
  v1::Offer offer = OfferOf(stock.builds, stock.rules);
  offer.set_catalog_id(stock.catalog_id);
  *offer.mutable_rulings() = stock.rulings;
  return offer;
}

void KeepToPins(const v1::CohortTraits& traits, Shortlist& builds) {
  for (Contender& build : builds) {
    const auto pin = traits.pinned_versions().find(build.artifact->name());
    if (pin != traits.pinned_versions().end() &&
        Version(pin->second) != Version(build.artifact->version())) {
      build.exclusions.push_back(
          {"the host is pinned to version " + pin->second});
    }
  }
}

bool IsFailure(v1::Outcome outcome) {
  return outcome == v1::OUTCOME_WRONG_RESULT || outcome == v1::OUTCOME_CRASH ||
         outcome == v1::OUTCOME_TIMEOUT || outcome == v1::OUTCOME_NO_CODE;
}

absl::StatusOr<v1::Resolution> Foresee(const v1::CohortTraits& traits,
                                       const Stock& stock,
                                       const gpu::Tables& tables) {
  Shortlist builds = stock.builds;
  for (Contender& build : builds) {
    if (stock.Satisfies(traits.trust(), build.artifact->id())) continue;
    build.exclusions.push_back({"no key that the host trusts has signed it"});
  }
  KeepToPins(traits, builds);
  KeepToLostBlocks(traits.lost_blocks(), stock.rulings, builds);
  // A later release may allow an opt-in that this one does not.
  const auto own =
      traits.has_trust()
          ? TablesFor(RulesFor(traits.trust(), stock.rules)).value_or(nullptr)
          : nullptr;
  const RootFacts root = FactsOf(traits, builds);
  ASSIGN_OR_RETURN(RootPlan plan, PlanRoot(root, builds, own ? *own : tables));

  std::map<std::string, v1::Choice> choices = std::move(plan.unserved);
  for (v1::Choice& choice : *plan.resolution.mutable_choices()) {
    const std::string name = choice.name();
    if ((root.names.empty() || root.names.contains(name)) &&
        !plan.fallen_back.contains(name)) {
      choices[name] = std::move(choice);
    }
  }
  plan.resolution.clear_choices();
  for (auto& [name, choice] : choices) {
    *plan.resolution.add_choices() = std::move(choice);
  }
  return std::move(plan.resolution);
}

absl::StatusOr<v1::Resolution> Foresee(const v1::CohortTraits& traits,
                                       const Stock& stock) {
  ASSIGN_OR_RETURN(const auto tables, TablesFor(stock.rules));
  return Foresee(traits, stock, *tables);
}

v1::ArtifactDiff Diff(const v1::ArtifactSummary& from,
                      const v1::ArtifactSummary& to) {
  v1::ArtifactDiff diff;
  Compare(Ids(from.targets()), Ids(to.targets()), diff.mutable_gained_targets(),
          diff.mutable_lost_targets());
  Compare(Needs(from), Needs(to), diff.mutable_gained_needs(),
          diff.mutable_lost_needs());
  std::map<std::string, std::pair<Strings, Strings>> libraries;
  for (const v1::Library& library : from.libraries()) {
    libraries[library.name()].first.merge(Ids(library.targets()));
  }
  for (const v1::Library& library : to.libraries()) {
    libraries[library.name()].second.merge(Ids(library.targets()));
  }
  for (const auto& [name, targets] : libraries) {
    if (targets.first == targets.second) continue;
    v1::ArtifactDiff::LibraryDiff& library = *diff.add_libraries();
    library.set_name(name);
    Compare(targets.first, targets.second, library.mutable_gained_targets(),
            library.mutable_lost_targets());
  }
  diff.set_size_change(static_cast<int64_t>(to.size() - from.size()));
  return diff;
}

}  // namespace gfxdepot::policy
