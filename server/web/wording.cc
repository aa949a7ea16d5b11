#include "server/web/wording.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "policy/fleet.h"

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
  const std::string label = Words(v1::Outcome_Name(outcome), "OUTCOME_");
  if (outcome == v1::OUTCOME_PASSED) return Good(label);
  return policy::IsFailure(outcome) ? Bad(label) : Doubtful(label);
}

Badge BadgeOf(v1::Host::State state) {
  const std::string label = Words(v1::Host::State_Name(state));
  if (state == v1::Host::PROVEN) return Good(label);
  if (state == v1::Host::UNPROVEN) return Doubtful(label);
  return state == v1::Host::FAILING ? Bad(label) : Plain(label);
}

Badge BadgeOf(v1::Problem::Severity severity) {
  const std::string label = Words(v1::Problem::Severity_Name(severity));
  return severity == v1::Problem::WARNING ? Doubtful(label) : Bad(label);
}

Badge BadgeOf(v1::Rollout::State state) {
  const std::string label = Words(v1::Rollout::State_Name(state));
  if (state == v1::Rollout::COMPLETE) return Good(label);
  if (state == v1::Rollout::RUNNING) return Busy(label);
  return state == v1::Rollout::PAUSED ? Doubtful(label) : Plain(label);
}

Badge BadgeOf(v1::ProcessorRollout::Stage stage) {
  const std::string label = Words(v1::ProcessorRollout::Stage_Name(stage));
  if (stage == v1::ProcessorRollout::COMPLETE) return Good(label);
  return stage == v1::ProcessorRollout::HALTED ? Bad(label) : Busy(label);
}

std::string Words(absl::string_view enum_name, absl::string_view prefix) {
  return absl::AsciiStrToLower(
      absl::StrReplaceAll(absl::StripPrefix(enum_name, prefix), {{"_", " "}}));
}

std::string Sentence(absl::string_view text) {
  std::string sentence(text);
  if (text.empty()) return sentence;
  // A sentence may begin with a name, such as gfx1030's, which has no capital.
  if (!absl::StartsWith(text, "gfx")) {
    sentence[0] = absl::ascii_toupper(text[0]);
  }
  if (text.back() != '.') sentence += '.';
  return sentence;
}

std::string Ago(absl::Duration age) {
  if (age < absl::Minutes(1)) return "just now";
  if (age < absl::Hours(1)) {
    return Count(absl::ToInt64Minutes(age), "minute") + " ago";
  }
  const int64_t hours = absl::ToInt64Hours(age);
  return (hours < 48 ? Count(hours, "hour") : Count(hours / 24, "day")) +
         " ago";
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
  const v1::RuntimeNeeds& needs = artifact.needs();
  std::string platform = artifact.os().empty()      ? "Kernels alone"
                         : artifact.os() == "linux" ? "Linux"
                                                    : "Windows";
  if (!artifact.cpu().empty()) absl::StrAppend(&platform, " ", artifact.cpu());
  if (!needs.bundled_hip_path().empty()) return platform + ", with its own HIP";
  if (!needs.rocm_version().empty()) {
    return absl::StrCat(platform, ", ROCm ", needs.rocm_version());
  }
  if (needs.hip_major() == 0) return platform;
  return absl::StrCat(platform, ", HIP ", needs.hip_major());
}

}  // namespace gfxdepot::server::web
