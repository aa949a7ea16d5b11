#include "server/publish/streams.h"

#include "db/schema.h"
#include "os/file.h"
#include "proto/pieces.pb.h"
#include "store/open.h"
#include "testing/matchers.h"

namespace gfxdepot::server {
namespace {

class InFlight : public ::testing::Test {
 protected:
  void Store(const Digest& digest, absl::string_view frame) {
    ASSERT_OK(store_->Put({{{BlobKind::kPiece, digest}, frame}}));
  }

  EncodedPiece Get(const Digest& digest, int second = 0) {
    return in_flight_
        .Get({fences_, *store_}, digest, absl::FromUnixSeconds(second))
        .value();
  }

  static std::vector<std::string> FramesOf(const std::string& bytes) {
    v1::GetPiecesResponse message;
    EXPECT_TRUE(message.ParseFromString(bytes));
    std::vector<std::string> frames;
    for (const v1::Piece& piece : message.pieces()) {
      frames.push_back(piece.frame());
    }
    return frames;
  }

  const Digest one_ = Digest::Of("one");
  const Digest two_ = Digest::Of("two");
  const TempFolder folder_ = TempFolder::Create().value();
  const std::unique_ptr<store::Store> store_ =
      store::OpenStore(folder_.path().string()).value();
  const std::unique_ptr<db::Database> catalog_ =
      db::OpenCatalog((folder_.path() / "catalog.db").string()).value();
  Fences fences_{*catalog_};
  PiecesInFlight in_flight_;
};

using ::testing::ElementsAre;

TEST_F(InFlight, JoinedPiecesAreOneResponse) {
  Store(one_, "first");
  Store(two_, "second");
  EXPECT_THAT(FramesOf(*Get(two_) + *Get(one_)),
              ElementsAre("second", "first"));
}

TEST_F(InFlight, APieceIsSharedOnlyWhileSomeoneHoldsIt) {
  Store(one_, "damaged");
  EncodedPiece held = Get(one_);
  EXPECT_EQ(Get(one_).get(), held.get());
  held.reset();
  Store(one_, "healed");
  EXPECT_THAT(FramesOf(*Get(one_)), ElementsAre("healed"));
}

TEST_F(InFlight, AStalledReaderDoesNotKeepOldBytesInUse) {
  Store(one_, "damaged");
  const EncodedPiece held = Get(one_);
  Store(one_, "healed");
  EXPECT_THAT(FramesOf(*Get(one_, /*second=*/10)), ElementsAre("healed"));
}

}  // namespace
}  // namespace gfxdepot::server
