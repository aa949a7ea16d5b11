// What every system must do with files.

#include "os/file.h"

#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "base/digest.h"
#include "os/identity.h"
#include "os/lookup.h"
#include "os/work_folder.h"
#include "testing/matchers.h"

namespace gfxdepot {
namespace {

using ::absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class FileTest : public ::testing::Test {
 protected:
  const TempFolder temp_ = TempFolder::Create().value();
  const Path top_ = temp_.path();
  const Path path_ = top_ / "显卡 ü";
};

TEST_F(FileTest, DurableWriteReplacesAndLeavesNoDraft) {
  const Path path = top_ / "a/b/显卡";
  ASSERT_OK(MakeFolders(top_ / "a/b/"));
  ASSERT_OK(WriteFileDurably(path, "old"));
  ASSERT_OK(WriteFileDurably(path, "new", FileAccess::kPrivate));
  EXPECT_THAT(ReadFile(path), IsOkAndHolds("new"));
  EXPECT_THAT(ReadFile(path, 2), StatusIs(StatusCode::kOutOfRange));
  EXPECT_THAT(ListFolder(path.parent_path()),
              IsOkAndHolds(ElementsAre("显卡")));
  EXPECT_FALSE(WriteFileDurably(top_ / "a/b", "a folder is in the way").ok());
  EXPECT_THAT(ListFolder(top_ / "a"), IsOkAndHolds(ElementsAre("b")));
}

TEST_F(FileTest, WhatIsAbsentIsNotFoundAndNamed) {
  const auto absent =
      StatusIs(StatusCode::kNotFound, HasSubstr(path_.string()));
  for (const OpenMode mode :
       {OpenMode::kRead, OpenMode::kReadAtOnce, OpenMode::kWrite,
        OpenMode::kSeal, OpenMode::kLockFolder}) {
    EXPECT_THAT(File::Open(path_, mode).status(), absent);
  }
  for (const absl::Status& status :
       {ReadFile(path_).status(), ExamineEntry(path_).status(),
        ExamineTarget(path_).status(), ReadLink(path_).status(),
        RealPath(path_).status(), ListFolder(path_).status(),
        FreeSpace(path_).status(), RemoveFile(path_), SyncFolder(path_),
        Rename(top_ / "other", path_)}) {
    EXPECT_THAT(status, absent);
  }
  EXPECT_FALSE(Exists(path_));
  EXPECT_OK(RemoveTree(path_));
}

TEST_F(FileTest, EachModeKeepsOrDropsWhatWasThere) {
  ASSERT_OK(File::Open(path_, OpenMode::kCreate)->WriteAt(0, "a\r\nc"));
  EXPECT_THAT(File::Open(path_, OpenMode::kCreate),
              StatusIs(StatusCode::kAlreadyExists));
  ASSERT_OK(File::Open(path_, OpenMode::kWrite)->WriteThrough(3, "de"));
  ASSERT_OK(File::Open(path_, OpenMode::kSeal)->Sync());
  ASSERT_OK(File::Open(path_, OpenMode::kLock));
  EXPECT_FALSE(File::Open(path_, OpenMode::kRead)->WriteAt(0, "x").ok());
  EXPECT_THAT(ReadFile(path_), IsOkAndHolds("a\r\nde"));
  ASSERT_OK(File::Open(path_, OpenMode::kOverwrite));
  EXPECT_THAT(ReadFile(path_), IsOkAndHolds(""));
}

TEST_F(FileTest, AHoleReadsAsZerosAndSkippingItMissesNoData) {
  constexpr uint64_t kMiddle = uint64_t{8} << 20;
  ASSERT_OK(
      File::CreateSparse(path_, 2 * kMiddle, 0644)->WriteAt(kMiddle, "x"));
  const std::optional<File> file = File::OpenRegular(path_);
  ASSERT_TRUE(file.has_value());
  std::string bytes(3, '?');
  ASSERT_OK(file->ReadAt(kMiddle - 1, bytes.data(), 3));
  EXPECT_EQ(bytes, std::string("\0x\0", 3));
  EXPECT_LE(file->SkipHole(0).value(), kMiddle);
  EXPECT_EQ(file->SkipHole(kMiddle), kMiddle);
  EXPECT_THAT(file->ReadAt(2 * kMiddle - 1, bytes.data(), 3),
              StatusIs(StatusCode::kDataLoss));
  EXPECT_FALSE(File::OpenRegular(top_).has_value());
}

TEST_F(FileTest, AScratchFileCanBeReadBack) {
  ASSERT_OK_AND_ASSIGN(const File file, File::CreateScratch());
  ASSERT_OK(file.WriteAt(1, "x"));
  char byte = 0;
  ASSERT_OK(file.ReadAt(1, &byte, 1));
  EXPECT_EQ(byte, 'x');
  EXPECT_THAT(file.Size(), IsOkAndHolds(2));
}

TEST_F(FileTest, ALockKeepsASecondHolderOutUntilItCloses) {
  for (const OpenMode mode : {OpenMode::kLock, OpenMode::kLockFolder}) {
    const Path path = mode == OpenMode::kLock ? path_ : top_;
    ASSERT_OK_AND_ASSIGN(const File second, File::Open(path, mode));
    {
      ASSERT_OK_AND_ASSIGN(const File first, File::Open(path, mode));
      ASSERT_OK(first.TryLock());
      EXPECT_THAT(second.TryLock(), StatusIs(StatusCode::kAborted));
    }
    EXPECT_OK(second.TryLock());
  }
}

TEST_F(FileTest, ExaminingTellsTypeSizeAndChange) {
  ASSERT_OK(WriteFileDurably(path_, "abc"));
  ASSERT_OK_AND_ASSIGN(const FileInfo info, ExamineEntry(path_));
  EXPECT_EQ(info.type, FileType::kRegular);
  EXPECT_EQ(info.size, 3);
  EXPECT_LT(absl::AbsDuration(absl::Now() - info.modified), absl::Hours(1));
  EXPECT_EQ(ChangeStamp(*ExamineTarget(path_)), ChangeStamp(info));
  ASSERT_OK(File::Open(path_, OpenMode::kWrite)->Resize(4));
  EXPECT_NE(ChangeStamp(*ExamineTarget(path_)), ChangeStamp(info));
  EXPECT_TRUE(IsFolder(top_));
  EXPECT_FALSE(IsFolder(path_));
  EXPECT_GT(FreeSpace(top_).value(), 0);
}

TEST_F(FileTest, PathsBecomeAbsoluteAndPlain) {
  ASSERT_OK(MakeFolder(path_));
  EXPECT_THAT(MakeFolder(path_), StatusIs(StatusCode::kAlreadyExists));
  ASSERT_OK_AND_ASSIGN(const Path real, RealPath(top_));
  EXPECT_THAT(RealPath(path_ / "./../"), IsOkAndHolds(real));
  EXPECT_THAT(AbsolutePath(path_ / "../new/"), IsOkAndHolds(real / "new"));
  EXPECT_TRUE(AbsolutePath("new")->is_absolute());
}

TEST_F(FileTest, AWalkGoesByNameAndSkipsWhatItIsToldTo) {
  for (const char* folder : {"b/skip/unseen", "b.c", "a", "b/z"}) {
    ASSERT_OK(MakeFolders(top_ / folder));
  }
  ASSERT_OK(SyncTree(top_));
  std::vector<std::string> seen;
  WalkFolder(top_, [&](const std::string& inner, const FileInfo&) {
    seen.push_back(inner);
    return inner != "b/skip";
  });
  EXPECT_THAT(seen, ElementsAre("a", "b", "b/skip", "b/z", "b.c"));
}

TEST_F(FileTest, APathMayBeFarLongerThan260Characters) {
  const std::string name(200, 'n');
  const Path file = top_ / name / name / name;
  ASSERT_OK(MakeFolders(file.parent_path()));
  ASSERT_OK(WriteFileDurably(file, "x"));
  EXPECT_THAT(ReadFile(*RealPath(file)), IsOkAndHolds("x"));
  EXPECT_THAT(PathsLike(top_, "n*/*/*n"), ElementsAre(file));
  EXPECT_OK(FreeSpace(file.parent_path()));
  EXPECT_OK(FreeSpace(file));
  EXPECT_OK(RemoveTree(top_ / name));
}

TEST_F(FileTest, ARemovedFileGivesUpItsNameWhileItIsOpen) {
  ASSERT_OK(WriteFileDurably(path_, "old"));
  {
    ASSERT_OK_AND_ASSIGN(const File old, File::Open(path_, OpenMode::kRead));
    ASSERT_OK(RemoveFile(path_));
    ASSERT_OK(File::Open(path_, OpenMode::kCreate));
    EXPECT_THAT(old.Size(), IsOkAndHolds(3));
  }
  EXPECT_THAT(NamesIn(top_), ElementsAre(path_.filename().string()));
}

TEST_F(FileTest, ATreeGoesWhileItsLockIsHeld) {
  ASSERT_OK(MakeFolders(path_ / "a"));
  {
    ASSERT_OK_AND_ASSIGN(const File lock,
                         File::Open(path_ / "a/lock", OpenMode::kLock));
    ASSERT_OK(lock.TryLock());
    ASSERT_OK(RemoveTree(path_));
    EXPECT_FALSE(Exists(path_));
  }
  EXPECT_THAT(NamesIn(top_), ElementsAre());
}

TEST_F(FileTest, SavedTextIsTheSameInEveryEncoding) {
  using std::string_literals::operator""s;
  for (const std::string& saved :
       {"\xef\xbb\xbfü\r\n"s, "\xff\xfe\xfc\0\r\0\n\0"s,
        "\xfe\xff\0\xfc\0\n"s}) {
    ASSERT_OK(WriteFileDurably(path_, saved));
    EXPECT_THAT(ReadSavedText(path_, 100), IsOkAndHolds("ü\n"));
  }
}

TEST_F(FileTest, TwoNamesMayLeadToOneFile) {
  ASSERT_OK(MakeFolders(path_ / "a"));
  EXPECT_TRUE(IsSameFile(path_, path_ / "a/.."));
  EXPECT_FALSE(IsSameFile(path_, top_));
  EXPECT_TRUE(LiesWithin(path_ / "a/new", top_));
  EXPECT_FALSE(LiesWithin(top_, path_));
  EXPECT_FALSE(IsClosedToChanges(path_ / "new/deeper"));
}

TEST_F(FileTest, AFolderGoesOnlyOnceItIsEmpty) {
  ASSERT_OK(MakeFolders(path_ / "a"));
  EXPECT_THAT(RemoveEmptyFolder(path_),
              StatusIs(StatusCode::kFailedPrecondition));
  EXPECT_FALSE(RemoveFile(path_ / "a").ok());
  ASSERT_OK(MakeFolder(top_ / "empty"));
  ASSERT_OK(Rename(path_, top_ / "empty"));
  EXPECT_OK(RemoveEmptyFolder(top_ / "empty/a"));
}

TEST(WorkFolderTest, HasOneHolderAndLastsOnlyIfItIsKept) {
  const std::string name = RandomHex(4);
  Path path;
  {
    ASSERT_OK_AND_ASSIGN(WorkFolder first, WorkFolder::Claim(name));
    path = first.path();
    EXPECT_THAT(WorkFolder::Claim(name), StatusIs(StatusCode::kAborted));
    first.Keep();
  }
  EXPECT_TRUE(Exists(path));
  EXPECT_OK(WorkFolder::Claim(name));
  EXPECT_FALSE(Exists(path));
}

TEST_F(FileTest, ATreeMovesAndGoesWhole) {
  {
    ASSERT_OK_AND_ASSIGN(const TempFolder inner, TempFolder::CreateIn(top_));
    ASSERT_OK(MakeFolders(path_ / "a"));
    ASSERT_OK(WriteFileDurably(path_ / "a/file", "x"));
    ASSERT_OK(RenameDurably(path_, inner.path() / "moved"));
    EXPECT_THAT(ReadFile(inner.path() / "moved/a/file"), IsOkAndHolds("x"));
  }
  EXPECT_THAT(ListFolder(top_), IsOkAndHolds(IsEmpty()));
}

}  // namespace

}  // namespace gfxdepot
