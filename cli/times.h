// Times as people type them.

#ifndef GFXDEPOT_CLI_TIMES_H_
#define GFXDEPOT_CLI_TIMES_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace gfxdepot::cli {

// "90s", "12h", "30d". Nothing if it is malformed or negative.
std::optional<absl::Duration> ParseLength(absl::string_view text);

struct TimeSpan {
  absl::Time start;
  // From its first second to its last.
  absl::Duration rest;
};

// A day, a minute or a second: "2026-03-01", "2026-03-01 14:05",
// "2026-03-01T14:05:09+01:00", "@1772373909", or "3d" for so long before `now`.
// It is in UTC unless it has an offset.
absl::StatusOr<TimeSpan> ParseTimeSpan(absl::string_view text, absl::Time now);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_TIMES_H_
