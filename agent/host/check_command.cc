#include "agent/host/check_command.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "agent/host/platform.h"
#include "agent/host/validate.h"
#include "base/message.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

using Ending = ProcessResult::Ending;

// EX_TEMPFAIL of sysexits.h.
constexpr int kLater = 75;
// Evidence travels in every report of the host.
constexpr size_t kQuotedBytes = 2000;
constexpr size_t kQuotedLines = 10;

std::string LastLines(const std::string& text) {
  std::vector<std::string> lines =
      absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  lines.erase(lines.begin(),
              lines.end() - std::min(lines.size(), kQuotedLines));
  return ValidUtf8(absl::StrJoin(lines, " | "));
}

void Conclude(const ProcessResult& process, const std::string& said,
              v1::ValidationResult& result) {
  if (process.exit_code == 0) {
    result.set_outcome(v1::OUTCOME_PASSED);
    result.set_evidence("the check command passed");
    return;
  }
  const bool timed_out = process.ending == Ending::kTimedOut;
  result.set_evidence(
      absl::StrCat("the check command ",
                   timed_out ? "did not end in time" : DescribeEnding(process),
                   said.empty() ? "" : "; it said: ", said));
  if (process.exit_code == kLater) {
    result.set_outcome(v1::OUTCOME_POSTPONED);
    result.set_next_step("A later round tries again.");
  } else if (timed_out) {
    result.set_outcome(v1::OUTCOME_TIMEOUT);
    result.set_next_step("If it is only slow, raise --check-command-timeout.");
  } else {
    result.set_outcome(process.ending == Ending::kExited
                           ? v1::OUTCOME_WRONG_RESULT
                           : v1::OUTCOME_CRASH);
    result.set_next_step(
        "If the build is not to blame, mend the command and sync with "
        "--retry.");
  }
}

}  // namespace

absl::StatusOr<v1::ValidationResult> RunCheckCommand(
    const CheckCommand& command, CheckerOptions options) {
  options.timeout = command.timeout;
  // Both streams, in the order in which they were written to.
  std::string tail;
  const auto keep = [&tail](bool /*is_error*/, absl::string_view text) {
    absl::StrAppend(&tail, text);
    tail.erase(0, tail.size() - std::min(tail.size(), kQuotedBytes));
  };
  ASSIGN_OR_RETURN(const CheckerRun run,
                   RunConfined({.arguments = ShellCommand(command.line),
                                .environment = options.environment,
                                .output_limit = kQuotedBytes,
                                .on_output = keep},
                               options));
  v1::ValidationResult result;
  result.set_subject(v1::SUBJECT_CHECK_COMMAND);
  result.set_proof_version(kProofVersion);
  *result.mutable_create_time() = ToTimestamp(absl::Now());
  if (run.verdict == v1::OUTCOME_UNSPECIFIED) {
    Conclude(run.process, LastLines(tail), result);
  } else {
    result.set_outcome(run.verdict);
    result.set_evidence("the check command did not start: " + run.evidence);
    if (!run.user.empty()) result.set_next_step(AdviceOnCheckUser(run.user));
  }
  v1::Check& check = *result.add_checks();
  check.set_name("check command");
  check.set_outcome(result.outcome());
  return result;
}

}  // namespace gfxdepot::agent
