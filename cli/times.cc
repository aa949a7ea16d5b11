#include "cli/times.h"

#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace gfxdepot::cli {

std::optional<absl::Duration> ParseLength(absl::string_view text) {
  absl::Duration duration;
  const bool in_days = absl::ConsumeSuffix(&text, "d");
  if (!absl::ParseDuration(absl::StrCat(text, in_days ? "h" : ""), &duration) ||
      duration < absl::ZeroDuration()) {
    return std::nullopt;
  }
  return in_days ? duration * 24 : duration;
}

absl::StatusOr<TimeSpan> ParseTimeSpan(absl::string_view text, absl::Time now) {
  const std::string lower =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  if (lower == "now") return TimeSpan{now, {}};
  if (const auto age = ParseLength(absl::StripSuffix(lower, " ago"));
      age && *age != absl::InfiniteDuration()) {
    return TimeSpan{now - *age, {}};
  }
  const absl::string_view bare = absl::StripSuffix(lower, " utc");
  for (const auto& [form, length] :
       {std::pair("%Y-%m-%d", absl::Hours(24)),
        std::pair("%Y-%m-%d %H:%M", absl::Minutes(1)),
        std::pair("%Y-%m-%dt%H:%M", absl::Minutes(1)),
        std::pair("%Y-%m-%d %H:%M:%E*S", absl::Seconds(1)),
        std::pair("%Y-%m-%dt%H:%M:%E*S", absl::Seconds(1)),
        std::pair("@%s", absl::Seconds(1))}) {
    for (const char* zone : {"", " %Ez"}) {
      absl::Time time;
      if (absl::ParseTime(absl::StrCat(form, zone), bare, &time, nullptr) &&
          time > absl::InfinitePast() && time < absl::InfiniteFuture()) {
        return TimeSpan{time, length - absl::Seconds(1)};
      }
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", text,
      "\" is no time; write it like 2026-03-01, '2026-03-01 14:05', "
      "2026-03-01T14:05:09+01:00, or 3d for three days ago"));
}

}  // namespace gfxdepot::cli
