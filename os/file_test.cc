#include "os/file.h"

#include <fcntl.h>

#include "testing/matchers.h"

namespace gfxdepot {
namespace {

using ::absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(FileTest, DurableWriteReplacesAndLeavesNoDraft) {
  ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
  const Path path = folder.path() / "a/b/file";
  ASSERT_OK(MakeFolders(folder.path() / "a/b/"));
  ASSERT_OK(WriteFileDurably(path, "old"));
  ASSERT_OK(WriteFileDurably(path, "new"));
  EXPECT_THAT(ReadFile(path), IsOkAndHolds("new"));
  EXPECT_THAT(ReadFile(path, 2), StatusIs(StatusCode::kOutOfRange));
  EXPECT_THAT(ListFolder(path.parent_path()),
              IsOkAndHolds(ElementsAre("file")));
  EXPECT_THAT(ReadFile(folder.path() / "absent"),
              StatusIs(StatusCode::kNotFound, HasSubstr("absent")));
}

TEST(FileTest, ALockKeepsASecondHolderOut) {
  ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
  ASSERT_OK_AND_ASSIGN(const File first, File::Open(folder.path(), O_RDONLY));
  ASSERT_OK_AND_ASSIGN(const File second, File::Open(folder.path(), O_RDONLY));
  ASSERT_OK(first.TryLock());
  EXPECT_THAT(second.TryLock(), StatusIs(StatusCode::kAborted));
}

}  // namespace
}  // namespace gfxdepot
