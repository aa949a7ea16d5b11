#include "cli/times.h"

#include "testing/matchers.h"

namespace gfxdepot::cli {
namespace {

TEST(TimesTest, ATimeIsReadAsPeopleAndProgramsWriteIt) {
  // 2026-03-01 14:05:09 UTC.
  constexpr int64_t kThen = 1'772'373'909;
  const absl::Time now = absl::FromUnixSeconds(kThen) + absl::Hours(72);
  const auto read = [&](const char* text) {
    const TimeSpan span = ParseTimeSpan(text, now).value();
    return std::pair(absl::ToUnixSeconds(span.start),
                     absl::ToInt64Seconds(span.rest));
  };
  for (const char* text :
       {"2026-03-01 14:05:09 UTC", "2026-03-01T14:05:09Z",
        " 2026-03-01t15:05:09.25+01:00\r", "2026-03-01 09:05:09 -0500",
        "@1772373909", "3d", "72h ago"}) {
    EXPECT_THAT(read(text), ::testing::Pair(kThen, 0)) << text;
  }
  EXPECT_THAT(read("2026-03-01 14:05"), ::testing::Pair(kThen - 9, 59));
  EXPECT_THAT(read("2026-03-01"), ::testing::Pair(kThen - 50'709, 86'399));
  for (const char* text : {"", "tuesday", "2026-02-30", "01/03/2026", "-3d",
                           "inf", "infinite-past"}) {
    EXPECT_FALSE(ParseTimeSpan(text, now).ok()) << text;
  }
}

}  // namespace
}  // namespace gfxdepot::cli
