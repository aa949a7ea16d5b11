#include "policy/phrases.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/digest.h"
#include "base/text.h"

namespace gfxdepot::policy {

std::string InWords(const google::protobuf::EnumDescriptor& type, int value) {
  const auto* known = type.FindValueByNumber(value);
  if (known == nullptr) return "";
  const std::string prefix = absl::AsciiStrToUpper(type.name()) + "_";
  return absl::AsciiStrToLower(absl::StrReplaceAll(
      absl::StripPrefix(known->name(), prefix), {{"_", " "}}));
}

std::string RoughDuration(absl::Duration duration) {
  for (const auto& [unit, noun] :
       {std::pair(absl::Hours(24), "day"), std::pair(absl::Hours(1), "hour"),
        std::pair(absl::Minutes(1), "minute")}) {
    if (duration >= 2 * unit) return Count(duration / unit, noun);
  }
  return Count(absl::ToInt64Seconds(duration), "second");
}

std::string Ago(absl::Duration age) {
  if (absl::AbsDuration(age) < absl::Seconds(2)) return "just now";
  return age > absl::ZeroDuration() ? RoughDuration(age) + " ago"
                                    : "in " + RoughDuration(-age);
}

std::string BuildLabel(absl::string_view name, absl::string_view version,
                       absl::string_view artifact_id) {
  return absl::StrCat(name, " ", version, " (", ShortId(artifact_id), ")");
}

std::string BuildLabel(const v1::ArtifactSummary& artifact) {
  return BuildLabel(artifact.name(), artifact.version(), artifact.id());
}

std::string PlatformOf(const v1::ArtifactSummary& artifact) {
  const v1::RuntimeNeeds& needs = artifact.needs();
  if (artifact.os().empty()) {
    return "kernels for ROCm " +
           (needs.rocm_version().empty() ? "-" : needs.rocm_version());
  }
  std::string text = absl::StrCat(artifact.os(), " ", artifact.cpu());
  if (!needs.bundled_hip_path().empty()) return text + ", its own HIP";
  if (needs.hip_major() == 0) return text;
  return absl::StrCat(text, ", HIP ", needs.hip_major());
}

}  // namespace gfxdepot::policy
