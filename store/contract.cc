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

const Key kA = {kPiece, Digest::Of("a")};
const Key kB = {kPiece, Digest::Of("b")};
const Key kC = {kPiece, Digest::Of("c")};

std::map<std::string, uint64_t> Sizes(Store& store, BlobKind kind) {
  std::map<std::string, uint64_t> sizes;
  EXPECT_OK(store.List(kind, [&](const Key& key, uint64_t size) {
    EXPECT_TRUE(sizes.emplace(key.Name(), size).second);
    return absl::OkStatus();
  }));
  return sizes;
}

TEST_P(StoreContract, StartsEmptyAndHealthy) {
  EXPECT_OK(store_->Check());
  EXPECT_THAT(Sizes(*store_, kPiece), IsEmpty());
  EXPECT_THAT(store_->Get(kA), StatusIs(absl::StatusCode::kNotFound));
  EXPECT_OK(store_->Put({}));
  EXPECT_THAT(store_->Missing({}), IsOkAndHolds(IsEmpty()));
}

TEST_P(StoreContract, KeepsAnyBytesAcrossReopening) {
  std::string large(5 << 20, '\0');
  for (size_t i = 0; i < large.size(); i += 7) large[i] = static_cast<char>(i);
  ASSERT_OK(store_->Put({{kA, large}, {kB, ""}}));
  ASSERT_OK_AND_ASSIGN(const auto reopened, OpenStore(location_));
  EXPECT_TRUE(reopened->Get(kA).value_or("") == large);
  EXPECT_THAT(reopened->Get(kB), IsOkAndHolds(""));
}

TEST_P(StoreContract, KeepsKindsApart) {
  ASSERT_OK(store_->Put({{{kManifest, kA.digest}, "frame"}}));
  EXPECT_THAT(store_->Missing({kA}), IsOkAndHolds(ElementsAre(kA)));
  EXPECT_THAT(Sizes(*store_, kPiece), IsEmpty());
  EXPECT_THAT(Sizes(*store_, kManifest),
              ElementsAre(Pair(Key{kManifest, kA.digest}.Name(), 5)));
}

TEST_P(StoreContract, KeepsGenerationsApart) {
  const Key later = {kPiece, kA.digest, 12};
  ASSERT_OK(store_->Put({{kA, "old"}, {later, "newer"}}));
  ASSERT_OK(store_->Delete({kA}));
  EXPECT_THAT(store_->Get(later), IsOkAndHolds("newer"));
  EXPECT_THAT(Sizes(*store_, kPiece), ElementsAre(Pair(kA.Name() + ".12", 5)));
}

TEST_P(StoreContract, APutReplacesADamagedBlob) {
  ASSERT_OK(store_->Put({{kA, "long and damaged"}}));
  ASSERT_OK(store_->Put({{kA, "good"}, {kA, "good"}}));
  EXPECT_THAT(store_->Get(kA), IsOkAndHolds("good"));
}

TEST_P(StoreContract, DeletesWhatIsThereAndNamesWhatIsMissingInOrder) {
  ASSERT_OK(store_->Put({{kA, "a"}, {kB, "b"}}));
  ASSERT_THAT(store_->Delete({kA, kC}), IsOkAndHolds(IsEmpty()));
  ASSERT_OK(store_->RemoveDrafts(absl::InfiniteFuture()));
  EXPECT_THAT(store_->Missing({kC, kB, kA}), IsOkAndHolds(ElementsAre(kC, kA)));
}

// S3 lists a thousand to a page.
TEST_P(StoreContract, ListsMoreThanAPage) {
  std::vector<Blob> blobs;
  std::map<std::string, uint64_t> expected;
  for (int i = 0; i < 1100; ++i) {
    blobs.push_back({{kPiece, Digest::Of(std::to_string(i))}, "frame"});
    expected.emplace(blobs.back().key.Name(), 5);
  }
  ASSERT_OK(store_->Put(blobs));
  EXPECT_TRUE(Sizes(*store_, kPiece) == expected);
}

TEST_P(StoreContract, AVisitorMayDeleteOrStop) {
  ASSERT_OK(store_->Put({{kA, "a"}, {kB, "b"}}));
  EXPECT_THAT(store_->List(kPiece,
                           [&](const Key& key, uint64_t) {
                             EXPECT_OK(store_->Delete({key}));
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
  ASSERT_OK(store_->Put({{kA, frames[0]}}));
  WorkerPool pool(4, 4);
  for (int i = 0; i < 24; ++i) {
    ASSERT_OK(pool.Submit([&, i] {
      EXPECT_THAT(store_->Get(kA), IsOkAndHolds(AnyOf(frames[0], frames[1])));
      return store_->Put({{kA, frames[i % 2]}});
    }));
  }
  EXPECT_OK(pool.Wait());
}

}  // namespace
}  // namespace gfxdepot::store
