// What a root keeps to when flags, the disk, the network or the catalog let it
// down: its settings, and its blocks.

#include <sched.h>
#include <sys/mount.h>

#include <optional>
#include <string>

#include "proto/hosts.pb.h"
#include "testing/faults/sweep.h"
#include "tests/agent/host_fixture.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class MemoryTest : public HostFixture {
 protected:
  MemoryTest() { environment_["GFXDEPOT_SERVER"] = std::nullopt; }

  void Admin(const Arguments& arguments) const {
    ASSERT_THAT(server_.Run(arguments), ExitsWith(0));
  }

  void Upload(int release, Arguments more = {}) {
    more.insert(more.begin(), {"upload", Pack({release}), "--no-rollout"});
    Admin(more);
  }

  void Block(const std::string& version) const {
    Admin({"block", "rocblas=" + version, "--arch", "gfx1030", "--reason",
           "wrong sums", "--force"});
  }

  ProcessResult Join(const TestServer& server, Arguments more = {}) const {
    more.insert(more.end(), {"--server", server.address(), "--token-file",
                             server.admin_token_file(), "--host-name", "a"});
    return Bare(more);
  }

  // With the server that the root remembers.
  ProcessResult Bare(Arguments more = {}) const {
    more.insert(more.begin(), {"sync", "--no-validate"});
    return Run(more);
  }

  v1::Host Seen() const {
    return OutputOf<v1::GetHostResponse>(
               server_.Run({"host", "show", "a", "--json"}))
        .host();
  }

  TestServer server_ = TestServer::Start().value();
};

TEST_F(MemoryTest, ABareSyncKeepsTheKeysThemselvesUntilTheyAreReplaced) {
  const Path key = scratch_.path() / "key";
  const Path other = scratch_.path() / "other";
  Admin({"key", "create", key});
  Admin({"key", "create", other});
  Upload(1, {"--sign-key", key});
  ASSERT_THAT(Join(server_, {"--trust-key", key.string() + ".pub"}),
              ExitsWith(0));
  ASSERT_OK(RemoveFile(key.string() + ".pub"));
  Upload(2);
  EXPECT_THAT(Bare({"--retry"}), ExitsWith(6, "This root remembers: keys"));
  EXPECT_THAT(Bare({"--from", Pack({3})}), ExitsWith(6, "--forget"));
  EXPECT_THAT(Bare({"--dry-run", "--forget", "keys"}),
              ExitsWith(0, "would switch"));
  EXPECT_THAT(Bare(), ExitsWith(6));

  // Given keys stick though the round fails.
  server_.Kill();
  EXPECT_THAT(Bare({"--trust-key", other.string() + ".pub"}), ExitsWith(5));
  ASSERT_OK(server_.Restart());
  Upload(3, {"--sign-key", other});
  Upload(4, {"--sign-key", key});
  EXPECT_THAT(Bare(), ExitsWith(0, "from 0.1 to 0.3"));
  EXPECT_THAT(Bare({"--forget", "keys"}), ExitsWith(0, "from 0.3 to 0.4"));
}

TEST_F(MemoryTest, ChannelNamesAndLabelsOutlastMistakesAndCanBeCleared) {
  Upload(1, {"--channel", "old"});
  Upload(1, {"--channel", "old", "--name", "unwanted"});
  Upload(2);
  ASSERT_THAT(Join(server_, {"rocblas", "--channel", "old", "--label", "a=1"}),
              ExitsWith(0));
  EXPECT_THAT(Bare({"--channel", "empty"}), ExitsWith(3));
  EXPECT_THAT(Bare(), ExitsWith(3, "channel empty"));
  ASSERT_THAT(Bare({"--channel", "old"}), ExitsWith(0));
  EXPECT_THAT(Bare({"--label", "a=" + std::string(600, 'x')}),
              Not(ExitsWith(0)));
  EXPECT_THAT(Bare({"--server", "127.0.0.1:0"}), Not(ExitsWith(0)));
  ASSERT_THAT(Bare({"--from", Pack()}), ExitsWith(0));
  ASSERT_THAT(Bare(), ExitsWith(0, "channel old; names rocblas; labels a=1"));
  EXPECT_FALSE(Exists(root_ / "unwanted"));

  ASSERT_THAT(Bare({"--label", "b=2"}), ExitsWith(0));
  ASSERT_THAT(Bare(), ExitsWith(0));
  EXPECT_EQ(Seen().report().labels().size(), 1);
  EXPECT_EQ(Seen().report().labels().at("b"), "2");
  const Path config = scratch_.path() / "agent.conf";
  ASSERT_OK(WriteFileDurably(
      config, *ReadFile(*environment_.at("GFXDEPOT_CONFIG")) +
                  "forget = [\"labels\", \"channel\", \"names\"]\n"));
  ASSERT_THAT(Bare({"--config", config}), ExitsWith(0, "from 0.1 to 0.2"));
  ASSERT_THAT(Bare(), ExitsWith(0));
  EXPECT_EQ(Seen().report().channel(), "stable");
  EXPECT_THAT(Seen().report().names(), IsEmpty());
  EXPECT_THAT(Seen().report().labels(), IsEmpty());
}

TEST_F(MemoryTest, ARootThatRemembersNothingLearnsItFromItsLastReport) {
  Upload(1, {"--channel", "old"});
  Upload(2);
  ASSERT_THAT(Join(server_, {"--channel", "old", "--label", "a=1"}),
              ExitsWith(0));
  ASSERT_OK(RemoveFile(root_ / ".gfxdepot/settings.json"));
  ASSERT_THAT(Bare({"--server", server_.address()}), ExitsWith(0));
  ASSERT_THAT(Bare(), ExitsWith(0, "channel old; labels a=1"));
  EXPECT_EQ(VersionInUse(), "0.1");

  ASSERT_OK(WriteFileDurably(root_ / ".gfxdepot/settings.json", ""));
  EXPECT_THAT(Bare(), ExitsWith(1, "is damaged"));
}

TEST_F(MemoryTest, AnotherServerNeitherSeesNorReplacesTheCredential) {
  Upload(1);
  ASSERT_THAT(Join(server_), ExitsWith(0));
  const std::string credential = *ReadFile(root_ / ".gfxdepot/credential");
  const TestServer other = TestServer::Start().value();
  EXPECT_THAT(Join(other), ExitsWith(0, "which is another server"));
  EXPECT_THAT(ReadFile(root_ / ".gfxdepot/credential"),
              IsOkAndHolds(credential));
  EXPECT_THAT(Bare({"--server", server_.address()}), ExitsWith(0));

  // The same catalog at a new address still knows the host.
  server_.Stop();
  const TestServer moved = TestServer::Start({.data = server_.data()}).value();
  EXPECT_THAT(Join(moved), ExitsWith(0));
  EXPECT_THAT(Bare(), ExitsWith(0));
}

TEST_F(MemoryTest, ARestoreDoesNotUndoABlockUntilAnAdminLiftsIt) {
  Upload(1);
  ASSERT_THAT(Join(server_), ExitsWith(0));
  // An earlier unblock, which the backup holds, lifts no later block.
  Block("0.1");
  Admin({"unblock", "rocblas=0.1", "--arch", "gfx1030"});
  const Path backup = scratch_.path() / "backup";
  const Path restored = scratch_.path() / "restored";
  Admin({"backup", "--data", server_.data(), "--output", backup});
  Upload(2);
  Block("0.1");
  ASSERT_THAT(Bare(), ExitsWith(0, "from 0.1 to 0.2"));
  server_.Stop();
  Admin({"migrate", "--data", backup, "--to-data", restored});
  const TestServer old = TestServer::Start({.data = restored}).value();
  const EnvironmentChanges admin = {
      {"GFXDEPOT_TOKEN_FILE", server_.admin_token_file()}};
  const auto run = [&](Arguments arguments) {
    arguments.insert(arguments.end(), {"--server", old.address()});
    return RunGfxdepot(arguments, admin);
  };

  EXPECT_THAT(Bare({"--server", old.address()}),
              ExitsWith(3, "`gfxdepot unblock "));
  EXPECT_EQ(VersionInUse(), "0.2");
  EXPECT_THAT(run({"host", "list"}), ExitsWith(0, "stays blocked on gfx1030"));
  EXPECT_THAT(run({"coverage", "--fail-on-gap"}), Not(ExitsWith(0)));
  const Arguments unblock = {"unblock", "rocblas=0.1", "--arch", "gfx1030"};
  ASSERT_THAT(run(unblock), ExitsWith(0));
  EXPECT_THAT(run({"coverage", "--fail-on-gap"}), ExitsWith(0));
  EXPECT_THAT(Bare(), ExitsWith(0, "from 0.2 to 0.1"));
  EXPECT_THAT(run(unblock), ExitsWith(1, "is not blocked"));
}

TEST_F(MemoryTest, AnAgentEnrolsOnceItsTokenFileHoldsAGoodOne) {
  Upload(1);
  const Path token = scratch_.path() / "join.token";
  ASSERT_OK(WriteFileDurably(token, "gfxd_stale\n"));
  ASSERT_OK_AND_ASSIGN(
      Process agent,
      Process::Start(
          Gfxdepot({"agent", "--root", root_, "--no-validate", "--interval",
                    "1s", "--token-file", token, "--server", server_.address()},
                   environment_)));
  ASSERT_OK(agent.AwaitLine("working offline"));
  ASSERT_OK(WriteFileDurably(token, *ReadFile(server_.admin_token_file())));
  EXPECT_OK(agent.AwaitLine("installed 0.1"));
}

// On the failing layer nothing at all can be made or grow. On a small tmpfs,
// what is removed makes room.
class FullDiskTest : public MemoryTest,
                     public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    disk_.StartTrial(1);
    if (real() &&
        (unshare(CLONE_NEWNS) != 0 ||
         mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
         mount("none", disk_.folder().c_str(), "tmpfs", 0, "size=8m") != 0)) {
      GTEST_SKIP() << "this user cannot mount a file system";
    }
    root_ = disk_.folder() / "root";
  }
  void TearDown() override { umount2(disk_.folder().c_str(), MNT_DETACH); }

  static bool real() { return GetParam(); }

  void Fill() {
    if (real()) {
      const File file = *File::Open(filler_, OpenMode::kOverwrite);
      EXPECT_THAT(file.WriteAt(0, std::string(size_t{8} << 20, 'x')),
                  StatusIs(absl::StatusCode::kResourceExhausted));
      return;
    }
    environment_ = healthy_;
    for (const auto& [name, value] :
         disk_.environment(*healthy_.at("LD_PRELOAD"))) {
      environment_[name] = value;
    }
    disk_.Arm();
  }

  void MakeRoom() {
    environment_ = healthy_;
    ASSERT_OK(RemoveTree(filler_));
  }

  void ExpectReported() const {
    EXPECT_EQ(Seen().state(), v1::Host::FAILING);
    EXPECT_THAT(server_.Run({"host", "show", "a"}),
                ExitsWith(0, "the disk is full"));
  }

  faults::FaultyDisk disk_{faults::Fault::kDiskFull};
  const Path filler_ = disk_.folder() / "filler";
  const EnvironmentChanges healthy_ = environment_;
};

TEST_P(FullDiskTest, ABlockedBuildLeavesARootAndTheServerHearsWhy) {
  Upload(1);
  ASSERT_THAT(Join(server_), ExitsWith(0));
  Fill();
  Upload(2);
  EXPECT_THAT(Bare(), ExitsWith(1));
  ExpectReported();
  Block("0.1");
  EXPECT_THAT(Bare(), ExitsWith(3, "took 0.1 out of service"));
  EXPECT_THAT(Run({"exec", "--", "true"}), ExitsWith(1, "installed nothing"));
  EXPECT_FALSE(Exists(root_ / "rocblas/current"));
  EXPECT_THAT(Seen().report().installations(), IsEmpty());
  ExpectReported();
  MakeRoom();
  EXPECT_THAT(Bare(), ExitsWith(0, "installed 0.2"));
  EXPECT_EQ(Seen().state(), v1::Host::UNPROVEN);
  EXPECT_THAT(Run({"verify"}), ExitsWith(0, "intact"));
}

TEST_P(FullDiskTest, ARootGoesBackToThePreviousBuildAndIsHeld) {
  for (const int release : {1, 2}) {
    Upload(release);
    ASSERT_THAT(Join(server_), ExitsWith(0));
  }
  Fill();
  Block("0.2");
  EXPECT_THAT(Bare().output, HasSubstr("from 0.2 to 0.1"));
  EXPECT_EQ(VersionInUse(), "0.1");
  EXPECT_FALSE(Exists(root_ / "rocblas/current/lib/librocblas.so.0.2"));
  ExpectReported();
  EXPECT_THAT(Run({"rollback", "--original"}), ExitsWith(0));
  EXPECT_EQ(VersionInUse(), "");
  MakeRoom();
  EXPECT_THAT(Bare(), ExitsWith(0, "held out of service"));
}

TEST_P(FullDiskTest, ABlockedBuildLeavesAProgramsFolder) {
  const Path folder = InstallProgram(disk_.folder() / "program");
  const Snapshot original = SnapshotOf(folder);
  for (const int release : {2, 3}) {
    Upload(release);
    ASSERT_THAT(Join(server_, {"--into", folder}), ExitsWith(0));
  }
  Fill();
  Block("0.3");
  Bare({"--into", folder});
  EXPECT_FALSE(Exists(folder / "librocblas.so.0.3"));
  EXPECT_TRUE(RealPath(folder / "librocblas.so.0").ok());
  EXPECT_THAT(Run({"rollback", "--original", "--into", folder}), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(folder), original);
  MakeRoom();
  EXPECT_THAT(Bare({"--into", folder}), ExitsWith(0, "held out of service"));
  EXPECT_EQ(SnapshotOf(folder), original);
}

INSTANTIATE_TEST_SUITE_P(Real, FullDiskTest, ::testing::Bool());

}  // namespace
}  // namespace gfxdepot::tests
