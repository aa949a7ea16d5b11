#include "server/backend/backend.h"

#include "absl/strings/str_cat.h"
#include "testing/matchers.h"

namespace gfxdepot::server {
namespace {

using ::absl::StatusCode;
using namespace std::chrono_literals;

TEST(MemoTest, IsBoundedByBytes) {
  Memo<std::string, CohortPlan> memo;
  CohortPlan plan = {{}, {}, Digest::Of("")};
  memo.Keep("small", plan);
  plan.traits.add_names(std::string(1 << 20, 'x'));
  for (int i = 0; i < 30; ++i) memo.Keep(absl::StrCat(i), plan);
  EXPECT_NE(memo.Find("small"), nullptr);
  for (int i = 30; i < 70; ++i) memo.Keep(absl::StrCat(i), plan);
  EXPECT_EQ(memo.Find("small"), nullptr);
  EXPECT_NE(memo.Find("69"), nullptr);
}

TEST(HealthTest, AGoodCheckAgesAndARemoteStoreDoesNotCount) {
  const Health::Clock::time_point start;
  Health health;
  health.NoteCatalog(absl::OkStatus(), start);
  health.NoteStore(absl::UnavailableError("down"), /*is_remote=*/true);
  EXPECT_OK(health.Readiness(start + 4s));
  EXPECT_THAT(health.Readiness(start + 6s), StatusIs(StatusCode::kUnavailable));
  health.NoteFull(start);
  health.NoteCatalog(absl::OkStatus(), start + 3s);
  EXPECT_THAT(health.Readiness(start + 4s), StatusIs(StatusCode::kUnavailable));
  EXPECT_OK(health.Readiness(start + 6s));
}

}  // namespace
}  // namespace gfxdepot::server
