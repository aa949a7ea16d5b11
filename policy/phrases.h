// How the API's values are put in words, wherever people read them.

#ifndef GFXDEPOT_POLICY_PHRASES_H_
#define GFXDEPOT_POLICY_PHRASES_H_

#include <google/protobuf/descriptor.h>
#include <google/protobuf/generated_enum_reflection.h>

#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "proto/summary.pb.h"

namespace gfxdepot::policy {

std::string InWords(const google::protobuf::EnumDescriptor& type, int value);

// "wrong result" for OUTCOME_WRONG_RESULT, "paused" for Rollout::PAUSED.
template <typename Enum>
std::string InWords(Enum value) {
  return InWords(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

// "3 days": rounded down, in the largest unit of which there are two.
std::string RoughDuration(absl::Duration duration);

// "just now", "5 minutes ago", and for a negative age "in 30 days".
std::string Ago(absl::Duration age);

// "rocblas 6.4.4 (3fa9c1d2e4f5)".
std::string BuildLabel(absl::string_view name, absl::string_view version,
                       absl::string_view artifact_id);
std::string BuildLabel(const v1::ArtifactSummary& artifact);

// "linux x86_64, HIP 6", "kernels for ROCm 6.2.4".
std::string PlatformOf(const v1::ArtifactSummary& artifact);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_PHRASES_H_
