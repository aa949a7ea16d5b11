// How the API's values are put in a table or a sentence.

#ifndef GFXDEPOT_CLI_WORDS_H_
#define GFXDEPOT_CLI_WORDS_H_

#include <google/protobuf/timestamp.pb.h>

#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "cli/output.h"
#include "proto/resolution.pb.h"
#include "proto/summary.pb.h"

namespace gfxdepot::cli {

// "wrong result", for "OUTCOME_WRONG_RESULT" and the prefix "OUTCOME_".
std::string EnumWords(absl::string_view name, absl::string_view prefix = "");

// "native", "generic", "substitute" or "none".
std::string FitWord(v1::Fit fit);

std::string OrDash(absl::string_view text);

// "3 days": rounded down, in the largest unit of which there are two.
std::string RoughDuration(absl::Duration duration);

// "5 minutes ago", "in 30 days".
std::string FromNow(const google::protobuf::Timestamp& time);

// "rocblas 6.4.4 (3fa9c1d2e4f5)".
std::string BuildLabel(absl::string_view name, absl::string_view version,
                       absl::string_view artifact_id);
std::string BuildLabel(const v1::ArtifactSummary& artifact);

// "linux x86_64, HIP 6", "kernels for ROCm 6.2.4".
std::string PlatformOf(const v1::ArtifactSummary& artifact);

// "gfx1030 gfx1100".
std::string TargetIds(
    const google::protobuf::RepeatedPtrField<v1::TargetCode>& targets);

// The table, or `when_empty` if it has only its headings.
void PrintList(const Table& table, absl::string_view when_empty,
               const Output& output);

// Rows of a label and a value, without those that have no value.
void PrintFields(Table fields, const Output& output);

// The table after an empty line, unless it has only its headings.
void PrintSection(const Table& table, const Output& output);

// Each choice with its devices and refusals, then the environment and notes.
void PrintResolution(const v1::Resolution& resolution, const Output& output);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_WORDS_H_
