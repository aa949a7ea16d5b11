// How the API's values are put in a table or a sentence.

#ifndef GFXDEPOT_CLI_WORDS_H_
#define GFXDEPOT_CLI_WORDS_H_

#include <google/protobuf/timestamp.pb.h>

#include <string>

#include "absl/strings/string_view.h"
#include "cli/output.h"
#include "policy/phrases.h"
#include "proto/resolution.pb.h"
#include "proto/summary.pb.h"

namespace gfxdepot::cli {

using policy::BuildLabel;
using policy::InWords;
using policy::PlatformOf;

std::string OrDash(absl::string_view text);

// "5 minutes ago", "in 30 days".
std::string FromNow(const google::protobuf::Timestamp& time);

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
