// What only a POSIX system does: modes, links, pipes, signals and users.

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <string>

#include "base/pause.h"
#include "os/file.h"
#include "os/machine.h"
#include "os/process.h"
#include "os/this_process.h"
#include "testing/background_process.h"
#include "testing/matchers.h"

namespace gfxdepot {
namespace {

using ::absl::StatusCode;
using ::testing::HasSubstr;
using Ending = ProcessResult::Ending;

class PosixFileTest : public ::testing::Test {
 protected:
  PosixFileTest() { ShareNewFiles(); }

  const TempFolder temp_ = TempFolder::Create().value();
  const Path top_ = temp_.path();
};

TEST_F(PosixFileTest, AccessDecidesTheMode) {
  ASSERT_OK(MakeFolders(top_ / "shared/private/", FileAccess::kPrivate));
  ASSERT_OK(WriteFileDurably(top_ / "open", ""));
  ASSERT_OK(WriteFileDurably(top_ / "secret", "", FileAccess::kPrivate));
  ASSERT_OK(File::Open(top_ / "lock", OpenMode::kLock));
  ASSERT_OK_AND_ASSIGN(const File file,
                       File::CreateSparse(top_ / "own", 1 << 24, 0440));
  const auto mode = [&](const char* name) {
    return ExamineEntry(top_ / name)->mode;
  };
  EXPECT_EQ(mode("shared"), 0755);
  EXPECT_EQ(mode("shared/private"), 0700);
  EXPECT_EQ(mode("open"), 0644);
  EXPECT_EQ(mode("secret"), 0600);
  EXPECT_EQ(mode("lock"), 0600);
  EXPECT_EQ(mode("own"), 0640);
  ASSERT_OK(file.SetMode(0440));
  EXPECT_EQ(mode("own"), 0440);
  EXPECT_LT(ExamineEntry(top_ / "own")->disk_size, 1 << 20);
}

TEST_F(PosixFileTest, NothingIsWrittenOrWalkedThroughALink) {
  const Path link = top_ / "link";
  ASSERT_OK(MakeLink("file", link));
  EXPECT_TRUE(Exists(link));
  EXPECT_THAT(ExamineTarget(link), StatusIs(StatusCode::kNotFound));
  ASSERT_OK(WriteFileDurably(top_ / "file", "x"));
  EXPECT_THAT(ReadLink(link), IsOkAndHolds("file"));
  EXPECT_EQ(ExamineEntry(link)->type, FileType::kLink);
  EXPECT_EQ(RealPath(link)->filename(), "file");
  for (const OpenMode mode : {OpenMode::kWrite, OpenMode::kSeal,
                              OpenMode::kCreate, OpenMode::kLock}) {
    EXPECT_FALSE(File::Open(link, mode).ok());
  }
  EXPECT_FALSE(File::OpenRegular(link).has_value());
  ASSERT_OK(MakeLink(".", top_ / "loop"));
  int visits = 0;
  WalkFolder(top_,
             [&](const std::string&, const FileInfo&) { return ++visits < 9; });
  EXPECT_EQ(visits, 3);
}

TEST_F(PosixFileTest, APipeHoldsNobodyUp) {
  const Path pipe = top_ / "pipe";
  ASSERT_EQ(mkfifo(pipe.string().c_str(), 0600), 0);
  EXPECT_EQ(ExamineEntry(pipe)->type, FileType::kSpecial);
  EXPECT_OK(File::Open(pipe, OpenMode::kReadAtOnce));
  EXPECT_FALSE(File::OpenRegular(pipe).has_value());
}

// Another text would make every agent validate and hash all that it has again.
TEST_F(PosixFileTest, TheChangeStampKeepsItsText) {
  const Path file = top_ / "file";
  ASSERT_OK(WriteFileDurably(file, "abc"));
  const timespec times[] = {{0, 0}, {1700000000, 42000}};
  ASSERT_EQ(utimensat(AT_FDCWD, file.string().c_str(), times, 0), 0);
  EXPECT_EQ(ChangeStamp(*ExamineEntry(file)), "3 1700000000.42000");
}

ProcessOptions Shell(const std::string& script) {
  return {.arguments = {"sh", "-c", script}};
}

TEST(PosixProcessTest, DoesNotWaitForWhatTheChildLeftRunning) {
  ASSERT_OK_AND_ASSIGN(const ProcessResult result,
                       RunProcess(Shell("sleep 6000 & echo done")));
  EXPECT_EQ(result.output, "done\n");
}

TEST(PosixProcessTest, OnlyTwoSignalsComeFromOutside) {
  EXPECT_EQ(RunProcess(Shell("kill -KILL $$"))->ending, Ending::kKilled);
  EXPECT_EQ(RunProcess(Shell("kill -TERM $$"))->ending, Ending::kKilled);
  EXPECT_EQ(RunProcess(Shell("kill -PIPE $$"))->ending, Ending::kCrashed);
}

TEST(PosixProcessTest, TheFirstSignalRequestsAStopAndTheSecondEnds) {
  EXPECT_EXIT(
      {
        const std::stop_token stop = ListenForStop();
        raise(SIGTERM);
        if (!Pause(absl::Minutes(1), stop)) std::fputs("asked to stop", stderr);
        raise(SIGTERM);
      },
      ::testing::KilledBySignal(SIGTERM), "asked to stop");
}

TEST(PosixProcessTest, AwaitsEachLineOnce) {
  ASSERT_OK_AND_ASSIGN(
      Process child,
      Process::Start(Shell("echo step 1; echo step 2; exec sleep 600")));
  EXPECT_THAT(child.AwaitLine("step"), IsOkAndHolds("step 1"));
  EXPECT_THAT(child.AwaitLine("step"), IsOkAndHolds("step 2"));
  EXPECT_THAT(child.AwaitLine("step", absl::ZeroDuration()),
              StatusIs(StatusCode::kDeadlineExceeded));
  child.Signal(SIGTERM);
  EXPECT_THAT(child.AwaitLine("step"),
              StatusIs(StatusCode::kAborted, HasSubstr("step 2")));
  EXPECT_EQ(DescribeEnding(child.Wait()), "was killed by SIGTERM");
}

TEST(PosixProcessTest, RunsAsAnotherUserOnlyForRoot) {
  ProcessOptions options = Shell("id -un; id -Gn");
  options.folder = "/";
  ASSERT_OK_AND_ASSIGN(options.account,
                       FindAccount("nobody", {"video", "no-such-group"}));
  const absl::StatusOr<ProcessResult> result = RunProcess(options);
  // A sandbox's root may have no other user to become.
  if (!result.ok()) {
    EXPECT_THAT(result.status().message(), HasSubstr("cannot start sh"));
    return;
  }
  EXPECT_TRUE(IsAdministrator());
  EXPECT_EQ(result->output, "nobody\nnogroup video\n");
}

}  // namespace

}  // namespace gfxdepot
