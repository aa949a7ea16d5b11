#include "os/process.h"

#include <unistd.h>

#include <csignal>
#include <string>

#include "testing/matchers.h"

namespace gfxdepot {
namespace {

using ::absl::StatusCode;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using Ending = ProcessResult::Ending;

ProcessOptions Shell(const std::string& script) {
  return {.arguments = {"sh", "-c", script}};
}

TEST(ProcessTest, PassesInputAndEnvironmentAndKeepsTheStreamsApart) {
  ProcessOptions options =
      Shell("cat; echo $NEW ${HOME-gone} $PWD >&2; exit 3");
  options.input = "in";
  options.folder = "/usr";
  options.environment = {{"NEW", "a=b"}, {"HOME", std::nullopt}};
  ASSERT_OK_AND_ASSIGN(const ProcessResult result, RunProcess(options));
  EXPECT_EQ(result.output, "in");
  EXPECT_EQ(result.errors, "a=b gone /usr\n");
  EXPECT_EQ(DescribeEnding(result), "exited with status 3");
}

TEST(ProcessTest, NamesAProgramThatCannotStart) {
  EXPECT_THAT(RunProcess({.arguments = {"/no/such"}}),
              StatusIs(StatusCode::kNotFound, HasSubstr("/no/such")));
}

TEST(ProcessTest, KeepsTheEndOfLongOutput) {
  ProcessOptions options = Shell("seq 200000");
  options.output_limit = 100;
  ASSERT_OK_AND_ASSIGN(const ProcessResult result, RunProcess(options));
  EXPECT_EQ(result.output.size(), 100);
  EXPECT_THAT(result.output, EndsWith("\n200000\n"));
}

TEST(ProcessTest, EndsAtTheTimeoutOrOnCancellation) {
  ASSERT_OK_AND_ASSIGN(ProcessResult result,
                       RunProcess(Shell("sleep 600"), absl::ZeroDuration()));
  EXPECT_EQ(result.ending, Ending::kTimedOut);
  std::stop_source source;
  source.request_stop();
  ASSERT_OK_AND_ASSIGN(result,
                       RunProcess(Shell("sleep 600"), absl::InfiniteDuration(),
                                  source.get_token()));
  EXPECT_EQ(result.ending, Ending::kCancelled);
}

TEST(ProcessTest, DoesNotWaitForWhatTheChildLeftRunning) {
  ASSERT_OK_AND_ASSIGN(const ProcessResult result,
                       RunProcess(Shell("sleep 6000 & echo done")));
  EXPECT_EQ(result.output, "done\n");
}

TEST(ProcessTest, AwaitsEachLineOnce) {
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

TEST(ProcessTest, RunsAsAnotherUserOnlyForRoot) {
  EXPECT_THAT(FindAccount("no-such-user"), StatusIs(StatusCode::kNotFound));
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
  EXPECT_EQ(geteuid(), 0);
  EXPECT_EQ(result->output, "nobody\nnogroup video\n");
}

}  // namespace
}  // namespace gfxdepot
