#include "policy/blocks.h"

#include "absl/strings/str_cat.h"
#include "testing/matchers.h"
#include "testing/text_proto.h"

namespace gfxdepot::policy {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;

// One build, with a ruling on gfx1030 if `ruling` is not empty.
KeptBlocks After(const KeptBlocks& kept, const std::string& ruling,
                 const std::string& id = "a") {
  const v1::Offer offer = Text(absl::StrCat(
      "candidates { artifact { id: '", id, "' } }",
      ruling.empty() ? ""
                     : absl::StrCat("rulings { artifact_id: '", id,
                                    "' processor: 'gfx1030' ", ruling, " }")));
  return BlocksAfter(kept, offer, Text("devices { target: 'gfx1030' }"));
}

TEST(BlocksTest, OnlyALaterUnblockEndsABlock) {
  KeptBlocks kept = After({}, "blocked: true time_micros: 30");
  EXPECT_FALSE(kept.at(0).lost());
  EXPECT_TRUE(After(kept, "").at(0).lost());
  EXPECT_FALSE(After(kept, "", "another").at(0).lost());
  // A restore brings back an earlier block, and then its unblock.
  kept = After(kept, "blocked: true time_micros: 10");
  EXPECT_TRUE(After(kept, "time_micros: 20").at(0).lost());
  EXPECT_THAT(After(kept, "time_micros: 31"), IsEmpty());
}

TEST(BlocksTest, TheOldestGoBeyondTheLimit) {
  KeptBlocks kept;
  for (int i = 0; i <= kMostKeptBlocks; ++i) {
    kept = After(kept, "blocked: true", absl::StrCat(i));
  }
  ASSERT_THAT(kept, SizeIs(kMostKeptBlocks));
  EXPECT_EQ(kept.at(0).ruling().artifact_id(), "1");
}

}  // namespace
}  // namespace gfxdepot::policy
