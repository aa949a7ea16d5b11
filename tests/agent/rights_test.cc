// Whom checks run as, what they are given, and whose the installed files are.
// It needs real users, which Bazel's sandbox lacks.

#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "os/machine.h"
#include "re2/re2.h"
#include "tests/agent/host_fixture.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// It has no name, as in many containers.
constexpr uid_t kUser = 54321;

class RightsTest : public HostFixture {
 protected:
  // The checker is a script that logs, in a folder that only root can enter.
  void SetUp() override {
    if (!IsAdministrator() || !CanExistHere(Nobody())) {
      GTEST_SKIP() << "only root can act as other users";
    }
    const Path real = scratch_.path() / "gpucheck";
    std::filesystem::copy_file(simulation::CheckerForTests(), real);
    program_ = closed_.path() / "gfxdepot";
    std::filesystem::copy_file(kHostProgram, program_);
    Write(log_, "", 0666);
    Write(closed_.path() / "gfxdepot-gpucheck",
          absl::StrCat("#!/bin/sh\n{ id; env; touch \"$HOME/a\" \"$TMPDIR/b\" "
                       "&& echo writable; } >",
                       log_.string(), "\nexec ", real.string(), " \"$@\"\n"),
          0755);
  }

  static void Write(const Path& file, const std::string& text, mode_t mode) {
    ASSERT_OK(WriteFileDurably(file, text));
    ASSERT_EQ(chmod(file.c_str(), mode), 0);
  }

  static void GiveToUser(const Path& folder) {
    ASSERT_THAT(
        *RunProcess({.arguments = {"chown", "-R",
                                   absl::StrCat(kUser, ":", kUser), folder}}),
        ExitsWith(0));
    ASSERT_EQ(chmod(folder.c_str(), 0700), 0);
  }

  static std::string Find(const Path& folder, Arguments tests) {
    tests.insert(tests.begin(), {"find", folder});
    return RunProcess({.arguments = tests})->output;
  }

  std::string Log() const { return *ReadFile(log_); }

  const TempFolder closed_ = TempFolder::Create().value();
  const Path log_ = scratch_.path() / "log";
  const std::string check_user_ =
      FindAccount("gfxdepot-check").value_or(Nobody()).user;
};

TEST_F(RightsTest, EveryCommandOfRootChecksAsAnotherUserWithTheDevicesGroups) {
  const Path dev = host_.sysfs_root().parent_path() / "dev";
  ASSERT_OK(MakeFolders(dev / "dri"));
  Write(dev / "kfd", "", 0660);
  Write(dev / "dri/renderD128", "", 0660);
  ASSERT_EQ(chown((dev / "kfd").c_str(), 0, 54301), 0);
  ASSERT_EQ(chown((dev / "dri/renderD128").c_str(), 0, 54302), 0);
  for (const Arguments& command : std::vector<Arguments>{
           {"sync", "--from", Pack()}, {"validate"}, {"probe"}, {"doctor"}}) {
    Write(log_, "", 0666);
    const ProcessResult result = Run(command);
    if (command[0] != "doctor") EXPECT_THAT(result, ExitsWith(0));
    EXPECT_THAT(Log(), AllOf(ContainsRegex("^uid=[0-9]+\\(" + check_user_),
                             HasSubstr(",54301"), HasSubstr(",54302"),
                             Not(HasSubstr("(root)"))));
  }
}

TEST_F(RightsTest, TheSitesCheckCommandRunsAsThatUserToo) {
  EXPECT_THAT(
      Run({"sync", "--from", Pack(), "--check-command", "id -un; false"}),
      ExitsWith(4, "it said: " + check_user_));
}

TEST_F(RightsTest, TheCheckerHasItsOwnHomeAndLosesOnlySecrets) {
  environment_["TMPDIR"] = closed_.path();
  for (const char* name : {"GFXDEPOT_TOKEN_FILE", "AWS_SECRET_ACCESS_KEY",
                           "PGPASSWORD", "GITHUB_TOKEN"}) {
    environment_[name] = "hunter2";
  }
  environment_["JOIN"] = "hunter2 gfxd_" + RandomHex(32);
  environment_["https_proxy"] = "http://me:hunter2@proxy";
  environment_["TOKENIZERS_PARALLELISM"] = "stays";
  ASSERT_THAT(Run({"validate"}), ExitsWith(0));
  EXPECT_THAT(Log(), AllOf(HasSubstr("TOKENIZERS_PARALLELISM=stays"),
                           HasSubstr("\nwritable"), Not(HasSubstr("hunter2")),
                           Not(HasSubstr("GFXDEPOT_CONFIG"))));
  std::string home;
  ASSERT_TRUE(RE2::PartialMatch(Log(), "\nHOME=(.*)", &home));
  EXPECT_FALSE(Exists(home));
}

TEST_F(RightsTest, ATreeThatTheUserCannotReachBlamesNoBuild) {
  root_ = closed_.path() / "root";
  const Path pack = Pack();
  const ProcessResult result = Sync({"--from", pack});
  ASSERT_THAT(result, ExitsWith(4, "--check-user root"));
  EXPECT_EQ(OutputOf<v1::SyncReport>(result).results(0).outcome(),
            v1::OUTCOME_NO_PERMISSION);
  EXPECT_THAT(Run({"sync", "--from", pack, "--check-user", "root"}),
              ExitsWith(0, "(proven"));
}

TEST_F(RightsTest, DevicesThatTheUserCannotOpenAreNotLaidAtTheCallersDoor) {
  ASSERT_OK(host_.SetFault(simulation::Fault::kNoPermission));
  for (const char* command : {"validate", "probe", "doctor"}) {
    EXPECT_THAT(Run({command}).output, HasSubstr("--check-user root"));
  }
}

TEST_F(RightsTest, InAUsersFolderChecksRunAsItsOwnerWhoGetsEveryFile) {
  const Path home = scratch_.path() / "home";
  InstallProgram(home / "program");
  GiveToUser(home);
  root_ = home / "new/root";
  for (const int release : {2, 3}) {
    const Path pack = Pack({release});
    ASSERT_THAT(Sync({"--from", pack, "--label", "a=1"}), ExitsWith(0));
    EXPECT_THAT(Log(), HasSubstr("uid=54321 "));
    ASSERT_THAT(Sync({"--from", pack, "--into", home / "program"}),
                ExitsWith(0));
    EXPECT_THAT(Log(), HasSubstr("uid=54321 "));
    EXPECT_THAT(Find(home, {"!", "-uid", "54321"}), IsEmpty());
  }
  Write(home / "program/lib/librocblas.so.0.3", "damage", 0644);
  ASSERT_EQ(chown((home / "program/lib/librocblas.so.0.3").c_str(), kUser, 0),
            0);
  ASSERT_THAT(Run({"rollback"}), ExitsWith(0));
  ASSERT_THAT(Run({"rollback", "--into", home / "program"}), ExitsWith(0));
  EXPECT_THAT(Find(home, {"!", "-uid", "54321"}), IsEmpty());
}

TEST_F(RightsTest, RootsTokenGoesToNoServerThatAUsersFolderNames) {
  const TestServer server = TestServer::Start().value();
  ASSERT_THAT(server.Run({"upload", Pack()}), ExitsWith(0));
  const Path home = scratch_.path() / "home";
  ASSERT_OK(MakeFolders(home));
  GiveToUser(home);
  root_ = home / "root";
  environment_["GFXDEPOT_SERVER"] = std::nullopt;
  const Arguments sync = {"--token-file", server.admin_token_file()};
  ASSERT_THAT(Sync({sync[0], sync[1], "--server", server.address()}),
              ExitsWith(0));
  EXPECT_THAT(Sync(sync), ExitsWith(0));
  ASSERT_OK(RemoveFile(root_ / ".gfxdepot/credential"));
  EXPECT_THAT(Sync(sync), ExitsWith(6, "needs a token"));
}

TEST_F(RightsTest, AllCanReadARootWhateverTheUmask) {
  const Path pack = Pack();
  const mode_t old = umask(077);
  const ProcessResult result = Sync({"--from", pack, "--label", "a=1"});
  umask(old);
  ASSERT_THAT(result, ExitsWith(0));
  EXPECT_THAT(Find(root_, {"!", "-perm", "-444", "!", "-name", "*.lock"}),
              IsEmpty());
}

}  // namespace
}  // namespace gfxdepot::tests
