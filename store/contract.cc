#include "store/contract.h"

#include <map>
#include <vector>

#include "base/worker_pool.h"
#include "store/open.h"

namespace gfxdepot::store {

void StoreContract::SetUp() {
  location_ = GetParam()();
  ASSERT_OK_AND_ASSIGN(store_, OpenStore(location_));
}

namespace {

using ::testing::AnyOf;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using enum BlobKind;

const Digest kA = Digest::Of("a");
const Digest kB = Digest::Of("b");
const Digest kC = Digest::Of("c");

std::map<Digest, uint64_t> Sizes(Store& store, BlobKind kind) {
  std::map<Digest, uint64_t> sizes;
  EXPECT_OK(store.List(kind, [&](const Digest& digest, uint64_t size) {
    EXPECT_TRUE(sizes.emplace(digest, size).second);
    return absl::OkStatus();
  }));
  return sizes;
}

TEST_P(StoreContract, StartsEmptyAndHealthy) {
  EXPECT_OK(store_->Check());
  EXPECT_THAT(Sizes(*store_, kPiece), IsEmpty());
  EXPECT_THAT(store_->Get(kPiece, kA), StatusIs(absl::StatusCode::kNotFound));
  EXPECT_OK(store_->Put(kPiece, {}));
  EXPECT_THAT(store_->Missing(kPiece, {}), IsOkAndHolds(IsEmpty()));
}

TEST_P(StoreContract, KeepsAnyBytesAcrossReopening) {
  std::string large(5 << 20, '\0');
  for (size_t i = 0; i < large.size(); i += 7) large[i] = static_cast<char>(i);
  ASSERT_OK(store_->Put(kPiece, {{kA, large}, {kB, ""}}));
  ASSERT_OK_AND_ASSIGN(const auto reopened, OpenStore(location_));
  EXPECT_TRUE(reopened->Get(kPiece, kA).value_or("") == large);
  EXPECT_THAT(reopened->Get(kPiece, kB), IsOkAndHolds(""));
}

TEST_P(StoreContract, KeepsKindsApart) {
  ASSERT_OK(store_->Put(kManifest, {{kA, "frame"}}));
  EXPECT_THAT(store_->Missing(kPiece, {kA}), IsOkAndHolds(ElementsAre(kA)));
  EXPECT_THAT(Sizes(*store_, kPiece), IsEmpty());
  EXPECT_THAT(Sizes(*store_, kManifest), ElementsAre(Pair(kA, 5)));
}

TEST_P(StoreContract, APutReplacesADamagedBlob) {
  ASSERT_OK(store_->Put(kPiece, {{kA, "long and damaged"}}));
  ASSERT_OK(store_->Put(kPiece, {{kA, "good"}, {kA, "good"}}));
  EXPECT_THAT(store_->Get(kPiece, kA), IsOkAndHolds("good"));
}

TEST_P(StoreContract, DeletesWhatIsThereAndNamesWhatIsMissingInOrder) {
  ASSERT_OK(store_->Put(kPiece, {{kA, "a"}, {kB, "b"}}));
  ASSERT_OK(store_->Delete(kPiece, {kA, kC}));
  ASSERT_OK(store_->RemoveDrafts(absl::InfiniteFuture()));
  EXPECT_THAT(store_->Missing(kPiece, {kC, kB, kA}),
              IsOkAndHolds(ElementsAre(kC, kA)));
}

// S3 lists a thousand to a page.
TEST_P(StoreContract, ListsMoreThanAPage) {
  std::vector<Blob> blobs;
  std::map<Digest, uint64_t> expected;
  for (int i = 0; i < 1100; ++i) {
    blobs.push_back({Digest::Of(std::to_string(i)), "frame"});
    expected.emplace(blobs.back().digest, 5);
  }
  ASSERT_OK(store_->Put(kPiece, blobs));
  EXPECT_TRUE(Sizes(*store_, kPiece) == expected);
}

TEST_P(StoreContract, AVisitorMayDeleteOrStop) {
  ASSERT_OK(store_->Put(kPiece, {{kA, "a"}, {kB, "b"}}));
  EXPECT_THAT(store_->List(kPiece,
                           [&](const Digest& digest, uint64_t) {
                             EXPECT_OK(store_->Delete(kPiece, {digest}));
                             return absl::CancelledError();
                           }),
              StatusIs(absl::StatusCode::kCancelled));
  EXPECT_EQ(Sizes(*store_, kPiece).size(), 1);
}

TEST_P(StoreContract, KeepsItsOwner) {
  EXPECT_THAT(store_->Owner(), IsOkAndHolds(""));
  ASSERT_OK(store_->SetOwner("0f3a"));
  EXPECT_THAT(store_->Owner(), IsOkAndHolds("0f3a"));
}

TEST_P(StoreContract, ReadersSeeWholeBlobsWhileWritersRace) {
  const std::string frames[] = {std::string(50000, 'x'), std::string(900, 'y')};
  ASSERT_OK(store_->Put(kPiece, {{kA, frames[0]}}));
  WorkerPool pool(4, 4);
  for (int i = 0; i < 24; ++i) {
    ASSERT_OK(pool.Submit([&, i] {
      EXPECT_THAT(store_->Get(kPiece, kA),
                  IsOkAndHolds(AnyOf(frames[0], frames[1])));
      return store_->Put(kPiece, {{kA, frames[i % 2]}});
    }));
  }
  EXPECT_OK(pool.Wait());
}

}  // namespace
}  // namespace gfxdepot::store
