#include "policy/condition.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/version.h"
#include "policy/phrases.h"

namespace gfxdepot::policy {
namespace {

// Null for an outcome that says nothing against the host.
const char* ObstacleOf(v1::Outcome outcome) {
  switch (outcome) {
    case v1::OUTCOME_NO_PERMISSION:
      return "it has no permission to use its GPU or its files";
    case v1::OUTCOME_NO_RUNTIME:
      return "it has no driver or no runtime for its GPU";
    case v1::OUTCOME_MISSING_DEPENDENCY:
      return "it lacks something that the library needs";
    case v1::OUTCOME_BUSY:
      return "its GPU is busy or out of memory";
    case v1::OUTCOME_NO_SPACE:
      return "it has no space left";
    default:
      return nullptr;
  }
}

std::string WhyFailed(const std::string& name, const std::string& version,
                      const Condition::Verdict& verdict) {
  return absl::StrCat(name, " ", version, " has failed on its ",
                      verdict.processor(), " (", InWords(verdict.outcome()),
                      ")");
}

}  // namespace

bool IsFailure(v1::Outcome outcome) {
  return outcome == v1::OUTCOME_WRONG_RESULT || outcome == v1::OUTCOME_CRASH ||
         outcome == v1::OUTCOME_TIMEOUT || outcome == v1::OUTCOME_NO_CODE;
}

v1::Host::State WorseState(v1::Host::State one, v1::Host::State other) {
  for (const auto state :
       {v1::Host::FAILING, v1::Host::UNPROVEN, v1::Host::PROVEN}) {
    if (one == state || other == state) return state;
  }
  return v1::Host::EMPTY;
}

Condition::Condition(const v1::CohortTraits& traits, const Stock& stock)
    : traits_(traits), stock_(stock) {
  for (const v1::CohortTraits::UnusableGpu& gpu : traits.unusable_gpus()) {
    obstacles_.push_back(
        {"its GPU cannot compute: " + gpu.reason(), "", gpu.processor()});
  }
  if (obstacles_.empty() && traits.profile().devices().empty() &&
      !traits.installations().empty()) {
    obstacles_.push_back({"its GPU is gone"});
  }
  for (const Verdict& verdict : traits.verdicts()) AddObstacle(verdict);
}

v1::Host::State Condition::State() const {
  if (!Troubles().empty()) return v1::Host::FAILING;
  if (traits_.installations().empty()) return v1::Host::EMPTY;
  return std::ranges::all_of(traits_.installations(), &v1::Installation::proven)
             ? v1::Host::PROVEN
             : v1::Host::UNPROVEN;
}

std::string Condition::Explain(const v1::HostReport& report) const {
  const std::vector<Trouble> troubles = Troubles();
  if (troubles.empty()) return "";
  const Trouble& worst = troubles[0];
  for (const v1::ValidationResult& result : report.results()) {
    if (worst.verdict != nullptr && !result.evidence().empty() &&
        result.artifact_id() == worst.verdict->artifact_id() &&
        result.processor() == worst.verdict->processor() &&
        result.outcome() == worst.verdict->outcome()) {
      return absl::StrCat(worst.reason, ": ", result.evidence());
    }
  }
  return worst.reason;
}

const Condition::Trouble* Condition::Obstacle(
    const std::string& name, const std::string& processor) const {
  for (const Trouble& one : obstacles_) {
    if ((one.name.empty() || one.name == name) &&
        (one.processor.empty() || one.processor == processor)) {
      return &one;
    }
  }
  return nullptr;
}

bool Condition::TakesTurns() const {
  return std::ranges::none_of(obstacles_, [&](const Trouble& one) {
    if (one.verdict == nullptr) return false;
    const v1::Outcome outcome = one.verdict->outcome();
    // Another build may need less, and a try is soon given back.
    return IsFailure(outcome) ||
           (HasInstalled(traits_, one.verdict->artifact_id()) &&
            (outcome == v1::OUTCOME_NO_RUNTIME ||
             outcome == v1::OUTCOME_NO_PERMISSION));
  });
}

std::string Condition::WhyUnfit(const v1::Installation& installed) const {
  for (const std::string& processor : ServedBy(installed, traits_)) {
    if (const Exclusion* block = BlockOn(installed, processor)) {
      return absl::StrCat("it runs ", installed.name(), " ",
                          installed.version(), ", which is blocked on ",
                          processor, ": ", block->reason);
    }
  }
  for (const Verdict& verdict : traits_.verdicts()) {
    if (BlamesBuild(verdict) &&
        verdict.artifact_id() == installed.artifact_id()) {
      return WhyFailed(installed.name(), installed.version(), verdict);
    }
  }
  return "";
}

const Exclusion* Condition::BlockOn(const v1::Installation& installed,
                                    const std::string& processor) const {
  const Contender* build =
      FindContender(stock_.builds, installed.artifact_id());
  if (!build) build = FindContender(stock_.bygone, installed.artifact_id());
  return build ? build->ExcludedOn(processor) : nullptr;
}

std::string Condition::FailedVersion(const Verdict& verdict,
                                     const std::string& name) const {
  if (!BlamesBuild(verdict)) return "";
  const v1::Installation* installed = FindInstallation(traits_, name);
  if (installed && installed->artifact_id() == verdict.artifact_id()) {
    return installed->version();
  }
  const Contender* failed = FindContender(stock_.builds, verdict.artifact_id());
  if (failed == nullptr || failed->artifact->name() != name) return "";
  const std::string& version = failed->artifact->version();
  if (installed == nullptr) return version;
  const Contender* own = FindContender(stock_.builds, installed->artifact_id());
  return std::pair(Version(version), failed->sequence) >
                 std::pair(Version(installed->version()),
                           own ? own->sequence : 0)
             ? version
             : "";
}

// Empty if neither the channel nor the hosts have it.
std::string Condition::NameOf(const std::string& artifact_id) const {
  for (const v1::Installation& installed : traits_.installations()) {
    if (installed.artifact_id() == artifact_id) return installed.name();
  }
  const Contender* build = FindContender(stock_.builds, artifact_id);
  return build ? build->artifact->name() : "";
}

void Condition::AddObstacle(const Verdict& verdict) {
  if (verdict.subject() == v1::SUBJECT_OWN_KERNELS) {
    obstacles_.push_back({absl::StrCat("gfxdepot's own kernels fail on its ",
                                       verdict.processor(), " (",
                                       InWords(verdict.outcome()), ")"),
                          "", verdict.processor(), &verdict});
    return;
  }
  const char* const reason = ObstacleOf(verdict.outcome());
  if (reason == nullptr) return;
  const std::string name = NameOf(verdict.artifact_id());
  // What keeps only an update away leaves the name in service.
  if (!name.empty() && (HasInstalled(traits_, verdict.artifact_id()) ||
                        !FindInstallation(traits_, name))) {
    obstacles_.push_back({reason, name, verdict.processor(), &verdict});
  }
}

std::vector<Condition::Trouble> Condition::Troubles() const {
  std::vector<Trouble> troubles = obstacles_;
  for (const Verdict& verdict : traits_.verdicts()) {
    if (verdict.outcome() == v1::OUTCOME_PASSED) continue;
    const std::string name = NameOf(verdict.artifact_id());
    const std::string version = FailedVersion(verdict, name);
    if (verdict.outcome() == v1::OUTCOME_NO_SPACE) {
      troubles.push_back({ObstacleOf(verdict.outcome()), "", "", &verdict});
    } else if (!version.empty() &&
               (HasInstalled(traits_, verdict.artifact_id()) ||
                !FindInstallation(traits_, name))) {
      troubles.push_back({WhyFailed(name, version, verdict), "", "", &verdict});
    }
  }
  for (const v1::Installation& installed : traits_.installations()) {
    std::string why = WhyUnfit(installed);
    if (!why.empty()) troubles.push_back({std::move(why)});
  }
  return troubles;
}

}  // namespace gfxdepot::policy
