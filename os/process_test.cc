// What every system must do with processes.

#include "os/process.h"

#include <string>
#include <vector>

#include "os/machine.h"
#include "os/this_process.h"
#include "os/unicode.h"
#include "testing/matchers.h"

namespace gfxdepot {
namespace {

using ::absl::StatusCode;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using Ending = ProcessResult::Ending;

ProcessOptions Script(std::vector<std::string> words) {
  words.insert(words.begin(), AbsolutePath("testing/scripted_child")->string());
  return {.arguments = words};
}

TEST(ProcessTest, PassesInputAndEnvironmentAndKeepsTheStreamsApart) {
  ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
  ASSERT_TRUE(GetVariable("TEST_TMPDIR").has_value());
  ProcessOptions options =
      Script({"copy", R"(a "b" \ $c ü\)", "", "variable", "NEW", "variable",
              "TEST_TMPDIR", "folder", "fail"});
  options.input = "in";
  options.folder = folder.path();
  options.environment = {{"NEW", "a=b"}, {"TEST_TMPDIR", std::nullopt}};
  ASSERT_OK_AND_ASSIGN(const ProcessResult result, RunProcess(options));
  EXPECT_EQ(result.output, R"(ina "b" \ $c ü\;;)");
  EXPECT_EQ(result.errors,
            "a=b;unset;" + folder.path().filename().string() + ";");
  EXPECT_EQ(DescribeEnding(result), "exited with status 3");
}

TEST(ProcessTest, NamesAProgramThatCannotStart) {
  const auto absent = StatusIs(StatusCode::kNotFound, HasSubstr("/no/such"));
  EXPECT_THAT(RunProcess({.arguments = {"/no/such"}}).status(), absent);
  EXPECT_THAT(ReplaceProcess({"/no/such"}, {}), absent);
}

TEST(ProcessTest, KeepsTheEndOfLongOutput) {
  ProcessOptions options = Script({"flood", "end"});
  options.output_limit = 100;
  ASSERT_OK_AND_ASSIGN(const ProcessResult result, RunProcess(options));
  EXPECT_EQ(result.output.size(), 100);
  EXPECT_THAT(result.output, EndsWith("...end;"));
}

TEST(ProcessTest, TellsACrashFromAnExit) {
  ASSERT_OK_AND_ASSIGN(const ProcessResult result,
                       RunProcess(Script({"last", "crash"})));
  EXPECT_EQ(result.ending, Ending::kCrashed);
  EXPECT_EQ(result.exit_code, -1);
  EXPECT_EQ(result.output, "last;");
}

TEST(ProcessTest, EndsAtTheTimeoutOrOnCancellation) {
  ProcessOptions options = Script({"up", "hang"});
  ASSERT_OK_AND_ASSIGN(ProcessResult result,
                       RunProcess(options, absl::ZeroDuration()));
  EXPECT_EQ(result.ending, Ending::kTimedOut);
  std::stop_source source;
  options.on_output = [&](bool, absl::string_view) { source.request_stop(); };
  // The second is cancelled before it starts.
  for (int run = 0; run < 2; ++run) {
    ASSERT_OK_AND_ASSIGN(result, RunProcess(options, absl::InfiniteDuration(),
                                            source.get_token()));
    EXPECT_EQ(result.ending, Ending::kCancelled);
  }
}

TEST(ProcessTest, OutputCanPutOffTheTimeout) {
  // Each pause is a quarter of the timeout, which grows on a busy machine.
  ProcessResult result;
  for (int pause = 50; result.output != "1;2;3;4;5;6;"; pause *= 2) {
    ASSERT_LT(pause, 10'000);
    std::vector<std::string> words;
    for (const char* step : {"1", "2", "3", "4", "5", "6"}) {
      words.insert(words.end(), {"pause", std::to_string(pause), step});
    }
    words.emplace_back("hang");
    ProcessOptions options = Script(words);
    options.output_is_progress = true;
    result = RunProcess(options, absl::Milliseconds(4 * pause)).value();
  }
  EXPECT_EQ(result.ending, Ending::kTimedOut);
}

TEST(ProcessTest, EachChildReadsAnInputFileFromItsStart) {
  ASSERT_OK_AND_ASSIGN(const File input, File::CreateScratch());
  ASSERT_OK(input.WriteAt(0, "in"));
  ProcessOptions options = Script({"copy"});
  options.input_file = &input;
  EXPECT_EQ(RunProcess(options).value().output, "in");
  EXPECT_EQ(RunProcess(options).value().output, "in");
}

TEST(ProcessTest, AReplacementEndsInItsPlace) {
  EXPECT_EXIT(ReplaceProcess(Script({"variable", "NEW", "fail"}).arguments,
                             {{"NEW", "given"}})
                  .IgnoreError(),
              ::testing::ExitedWithCode(3), "given;");
}

TEST(MachineTest, KnowsItselfAndThisProgram) {
  EXPECT_GE(CoreCount(), 1);
  EXPECT_NE(HostName(), "");
  EXPECT_TRUE(UserDataFolder().is_absolute());
  EXPECT_TRUE(SettingsFolders().at(0).is_absolute());
  EXPECT_THAT(ProgramFile().filename().string(), HasSubstr("os_test"));
  EXPECT_THAT(FindAccount("no-such-user"), StatusIs(StatusCode::kNotFound));
  EXPECT_TRUE(UpperCase("grün ж") == U"GRÜN Ж");
}

}  // namespace

}  // namespace gfxdepot
