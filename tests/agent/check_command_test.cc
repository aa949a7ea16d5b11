// The site's own test, as it gates a switch.

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/agent/host_fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;

// Passes under any release of the test library but 2.
constexpr char kNotTwo[] = R"sh(
    for folder in $(echo "$LD_LIBRARY_PATH" | tr : ' '); do
      if [ -e "$folder/librocblas.so.0.2" ]; then seq 30; echo "loss is NaN" >&2; exit 3; fi
    done)sh";

class CheckCommandTest : public HostFixture {
 protected:
  ProcessResult Take(int release, Arguments more = {}) {
    more.insert(more.begin(), {"--from", Pack({release})});
    return Sync(more);
  }

  static v1::ValidationResult LastResult(const ProcessResult& sync) {
    return *OutputOf<v1::SyncReport>(sync).results().rbegin();
  }
};

TEST_F(CheckCommandTest, RunsUnderTheStagedTreeAndIsRemembered) {
  ASSERT_THAT(Take(1, {"--check-command", kNotTwo}), ExitsWith(0));
  const ProcessResult refused = Take(2);
  EXPECT_THAT(refused, ExitsWith(4));
  const v1::ValidationResult result = LastResult(refused);
  EXPECT_EQ(result.subject(), v1::SUBJECT_CHECK_COMMAND);
  EXPECT_THAT(result.evidence(), HasSubstr("status 3; it said: 22 | 23"));
  EXPECT_THAT(result.evidence(), HasSubstr("loss is NaN"));
  EXPECT_THAT(Take(2, {"--no-validate"}),
              ExitsWith(4, "failed the check command"));
  EXPECT_EQ(VersionInUse(), "0.1");
  // What one command has failed, another may pass.
  EXPECT_THAT(Take(2, {"--forget", "check-command"}), ExitsWith(0));
  EXPECT_EQ(VersionInUse(), "0.2");
}

TEST_F(CheckCommandTest, MayAskForLaterAndRunsOnlyForASwitch) {
  const Path ready = scratch_.path() / "ready";
  const std::string command =
      absl::StrCat("test -e '", ready.string(), "' || exit 75");
  const ProcessResult later = Take(1, {"--check-command", command});
  EXPECT_THAT(later, ExitsWith(4));
  EXPECT_EQ(LastResult(later).outcome(), v1::OUTCOME_POSTPONED);
  ASSERT_OK(WriteFileDurably(ready, ""));
  EXPECT_THAT(Take(1), ExitsWith(0));
  EXPECT_THAT(Take(1, {"--check-command", "false"}), ExitsWith(0));
  EXPECT_EQ(VersionInUse(), "0.1");
}

TEST_F(CheckCommandTest, HasADeadlineThatOutputDoesNotPutOff) {
  const ProcessResult hung = Take(1, {"--no-validate", "--check-command", "yes",
                                      "--check-command-timeout", "1s"});
  EXPECT_THAT(hung, ExitsWith(4));
  EXPECT_EQ(LastResult(hung).outcome(), v1::OUTCOME_TIMEOUT);
  EXPECT_EQ(VersionInUse(), "");
}

TEST_F(CheckCommandTest, GetsNoSecretAndProvesNothing) {
  environment_["HF_TOKEN"] = "hunter2";
  const ProcessResult shown =
      Take(1, {"--check-command", "echo \"($HF_TOKEN)\"; false"});
  EXPECT_THAT(LastResult(shown).evidence(), HasSubstr("it said: ()"));
  const ProcessResult passed =
      Take(1, {"--no-validate", "--check-command", "true"});
  ASSERT_THAT(passed, ExitsWith(0));
  EXPECT_FALSE(OutputOf<v1::SyncReport>(passed).names(0).proven());
}

}  // namespace
}  // namespace gfxdepot::tests
