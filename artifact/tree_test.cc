
#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "artifact/test_base.h"
#include "base/compression.h"

namespace gfxdepot::artifact {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Gives so many pieces, and then a damaged one or an error.
class FailingSource : public PieceSource {
 public:
  FailingSource(PieceSource& source, size_t good, bool damages)
      : source_(source), good_(good), damages_(damages) {}

  absl::Status Fetch(absl::Span<const Digest> digests, Take take) override {
    RETURN_IF_ERROR(source_.Fetch(digests.first(good_), take));
    return damages_ ? take(digests[good_], Compress("something else"))
                    : absl::UnavailableError("the link broke");
  }

 private:
  PieceSource& source_;
  const size_t good_;
  const bool damages_;
};

class TreeTest : public ArtifactTest {
 protected:
  void SetUp() override {
    ASSERT_OK(fixtures::WriteLibrary(upload_, {.filler_size = 5 << 20}));
    cut_ = Cut::For(Publish(), {"gfx1030"});
  }

  absl::StatusOr<TreeStats> Write(const TreeOptions& options = {}) {
    return WriteTree(cut_, *spool_, tree_, options);
  }

  Names DamageFound() {
    const std::vector<Damage> damage = VerifyTree(cut_, tree_).value();
    Names found;
    for (const auto& [path, what] : damage) {
      found.push_back(absl::StrCat(path, " ", what));
    }
    return found;
  }

  void Scribble(const std::string& path, uint64_t offset) {
    ASSERT_OK(File::Open(tree_ / path, OpenMode::kWrite)
                  ->WriteAt(offset, "scribble"));
  }

  const Path tree_ = At("tree");
  Cut cut_;
};

TEST_F(TreeTest, IsOpenToAllWhateverTheArchiveAndTheUmask) {
  fs::permissions(upload_ / "lib", fs::perms(0700));
  fs::permissions(upload_ / "lib/libdemo.so.1.0", fs::perms(0700));
  fs::permissions(upload_ / "share/filler", fs::perms(0600));
  cut_ = Cut::For(Publish(), {"gfx1030"});
  const mode_t before = umask(077);
  EXPECT_OK(Write());
  umask(before);
  for (const char* path : {"", "lib", "lib/libdemo.so.1.0"}) {
    EXPECT_EQ(ExamineEntry(tree_ / path)->mode, 0755) << path;
  }
  EXPECT_EQ(ExamineEntry(tree_ / "share/filler")->mode, 0644);
  EXPECT_THAT(DamageFound(), IsEmpty());

  fs::permissions(tree_ / "lib", fs::perms(0700));
  EXPECT_THAT(DamageFound(), ElementsAre("lib has another mode"));
  EXPECT_OK(Write({.exclusive = true}));
  EXPECT_THAT(DamageFound(), IsEmpty());
}

TEST_F(TreeTest, ASecondWriteFetchesNothing) {
  uint64_t left = 1;
  ASSERT_OK(Write({.progress = [&](uint64_t done, uint64_t total) {
    left = total - done;
  }}));
  EXPECT_EQ(left, 0);
  EXPECT_THAT(DamageFound(), IsEmpty());
  FailingSource broken(*spool_, 0, false);
  EXPECT_OK(WriteTree(cut_, broken, tree_));
}

TEST_F(TreeTest, ResumesAfterABrokenLink) {
  FailingSource broken(*spool_, cut_.Pieces().size() - 1, false);
  EXPECT_THAT(WriteTree(cut_, broken, tree_),
              StatusIs(absl::StatusCode::kUnavailable));
  ASSERT_OK_AND_ASSIGN(const TreeStats stats, Write());
  EXPECT_LT(stats.downloaded_bytes, cut_.Pieces().back().size + 1000);
  EXPECT_THAT(DamageFound(), IsEmpty());
}

TEST_F(TreeTest, NeverWritesADamagedPiece) {
  FailingSource damaging(*spool_, 0, true);
  EXPECT_THAT(WriteTree(cut_, damaging, tree_),
              StatusIs(absl::StatusCode::kDataLoss));
  EXPECT_THAT(ReadFile(tree_ / "lib/libdemo.so.1.0"),
              IsOkAndHolds(::testing::StartsWith(std::string(20, '\0'))));
}

TEST_F(TreeTest, FindsAndRepairsEachKindOfDamage) {
  ASSERT_OK(Write());
  fs::remove(tree_ / "lib/libdemo.so.1");
  ASSERT_EQ(chmod((tree_ / "lib/libdemo.so.1.0").c_str(), 0600), 0);
  Scribble("share/filler", 100);
  EXPECT_THAT(DamageFound(), ElementsAre("lib/libdemo.so.1 is missing",
                                         "lib/libdemo.so.1.0 has another mode",
                                         "share/filler has other content"));
  ASSERT_OK_AND_ASSIGN(const TreeStats stats, Write());
  EXPECT_LT(stats.downloaded_bytes, 4 << 20);
  EXPECT_THAT(DamageFound(), IsEmpty());
}

TEST_F(TreeTest, FindsBytesInAHole) {
  ASSERT_OK(Write());
  const Patch& table = cut_.entries[2].patches.at(0);
  Scribble("lib/libdemo.so.1.0", table.offset + table.bytes.size());
  EXPECT_THAT(DamageFound(),
              ElementsAre("lib/libdemo.so.1.0 has other content"));
}

TEST_F(TreeTest, CopiesWhatAnotherTreeHoldsIntact) {
  ASSERT_OK(Write());
  Scribble("share/filler", 100);
  ASSERT_OK_AND_ASSIGN(
      const TreeStats stats,
      WriteTree(cut_, *spool_, At("new"), {.reuse = {{cut_, tree_}}}));
  EXPECT_GT(stats.reused_bytes, 1 << 20);
  EXPECT_GT(stats.downloaded_bytes, 0);
  EXPECT_THAT(VerifyTree(cut_, At("new")), IsOkAndHolds(IsEmpty()));
}

TEST_F(TreeTest, FollowsNoLinkThatIsAlreadyThere) {
  ASSERT_OK(fixtures::Put(At("outside/filler"), "mine"));
  fs::create_directories(tree_ / "share");
  fs::create_symlink(At("outside/filler"), tree_ / "share/filler");
  ASSERT_OK(Write());
  fs::remove_all(tree_ / "share");
  fs::create_symlink(At("outside"), tree_ / "share");
  EXPECT_THAT(Write(), StatusIs(absl::StatusCode::kFailedPrecondition));
  EXPECT_OK(Write({.exclusive = true}));
  EXPECT_THAT(ReadFile(At("outside/filler")), IsOkAndHolds("mine"));
}

TEST_F(TreeTest, RemovesOtherFilesOnlyFromAnExclusiveFolder) {
  ASSERT_OK(fixtures::Put(tree_ / "lib/other", ""));
  ASSERT_OK(Write());
  EXPECT_TRUE(Exists(tree_ / "lib/other"));
  ASSERT_OK(Write({.exclusive = true}));
  EXPECT_FALSE(Exists(tree_ / "lib/other"));
}

TEST_F(TreeTest, AFileMayBeLargerThan4GiB) {
  constexpr uint64_t kOffset = (uint64_t{1} << 32) + 12'345;
  ASSERT_OK(File::Open(upload_ / "large", OpenMode::kOverwrite)
                ->WriteAt(kOffset, "end"));
  std::string end(3, ' ');
  ASSERT_OK(File::Open(Install({"gfx1030"}) / "large", OpenMode::kRead)
                ->ReadAt(kOffset, end.data(), 3));
  EXPECT_EQ(end, "end");
}

}  // namespace
}  // namespace gfxdepot::artifact
