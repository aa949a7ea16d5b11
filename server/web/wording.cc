#include "server/web/wording.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "policy/condition.h"
#include "policy/phrases.h"

namespace gfxdepot::server::web {
namespace {

Badge Good(std::string label) { return {"good", "✓", std::move(label)}; }
Badge Busy(std::string label) { return {"info", "→", std::move(label)}; }
Badge Doubtful(std::string label) { return {"warn", "!", std::move(label)}; }
Badge Bad(std::string label) { return {"bad", "✕", std::move(label)}; }
Badge Plain(std::string label) { return {"plain", "○", std::move(label)}; }

}  // namespace

Badge BadgeOf(v1::Fit fit) {
  if (fit == v1::FIT_NATIVE) return {"good", "●", "native"};
  if (fit == v1::FIT_GENERIC) return {"info", "◆", "generic"};
  if (fit == v1::FIT_SUBSTITUTE) return {"warn", "▲", "substitute"};
  return Bad("none");
}

Badge BadgeOf(v1::Outcome outcome) {
  const std::string label = policy::InWords(outcome);
  if (outcome == v1::OUTCOME_PASSED) return Good(label);
  return policy::IsFailure(outcome) ? Bad(label) : Doubtful(label);
}

Badge BadgeOf(v1::Host::State state) {
  const std::string label = policy::InWords(state);
  if (state == v1::Host::PROVEN) return Good(label);
  if (state == v1::Host::UNPROVEN) return Doubtful(label);
  return state == v1::Host::FAILING ? Bad(label) : Plain(label);
}

Badge BadgeOf(v1::Problem::Severity severity) {
  const std::string label = policy::InWords(severity);
  return severity == v1::Problem::WARNING ? Doubtful(label) : Bad(label);
}

Badge BadgeOf(v1::Rollout::State state) {
  const std::string label = policy::InWords(state);
  if (state == v1::Rollout::COMPLETE) return Good(label);
  if (state == v1::Rollout::RUNNING) return Busy(label);
  if (state == v1::Rollout::BLOCKED) return Bad(label);
  return state == v1::Rollout::PAUSED ? Doubtful(label) : Plain(label);
}

Badge BadgeOf(v1::ProcessorRollout::Stage stage) {
  const std::string label = policy::InWords(stage);
  if (stage == v1::ProcessorRollout::COMPLETE) return Good(label);
  if (stage == v1::ProcessorRollout::HALTED ||
      stage == v1::ProcessorRollout::BLOCKED) {
    return Bad(label);
  }
  return stage == v1::ProcessorRollout::SUPERSEDED ||
                 stage == v1::ProcessorRollout::ABORTED
             ? Plain(label)
             : Busy(label);
}

std::string Sentence(absl::string_view text) {
  std::string sentence(text);
  if (text.empty()) return sentence;
  // A sentence may begin with a name, such as gfx1030's, which has no capital.
  if (!absl::StartsWith(text, "gfx") && !absl::StartsWith(text, "roc") &&
      !absl::StartsWith(text, "hip")) {
    sentence[0] = absl::ascii_toupper(text[0]);
  }
  if (text.back() != '.') sentence += '.';
  return sentence;
}

std::vector<std::string> Variables(const v1::Resolution& resolution) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : resolution.environment()) {
    variables.push_back(absl::StrCat(name, "=", value));
  }
  std::ranges::sort(variables);
  return variables;
}

std::string PlatformOf(const v1::ArtifactSummary& artifact) {
  std::string platform = policy::PlatformOf(artifact);
  platform[0] = absl::ascii_toupper(platform[0]);
  const std::string& rocm = artifact.needs().rocm_version();
  if (artifact.os().empty() || rocm.empty()) return platform;
  return absl::StrCat(platform, ", ROCm ", rocm);
}

}  // namespace gfxdepot::server::web
