// `agent` and `sync` against a real server.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "artifact/signature.h"
#include "proto/coverage_report.pb.h"
#include "tests/agent/host_fixture.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using simulation::Flaw;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Stands where systemd would.
class NotifySocket {
 public:
  NotifySocket() {
    sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = {}};
    name_.copy(address.sun_path + 1, name_.size());
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address),
                   offsetof(sockaddr_un, sun_path) + 1 + name_.size()),
              0);
    const timeval patience = {.tv_sec = 120, .tv_usec = 0};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  }
  NotifySocket(const NotifySocket&) = delete;
  ~NotifySocket() { close(socket_); }

  std::string variable() const { return "@" + name_; }

  // Whether that message comes, sooner or later.
  bool Await(const std::string& message) const {
    std::array<char, 4096> buffer;
    for (ssize_t size = 0;
         (size = recv(socket_, buffer.data(), buffer.size(), 0)) >= 0;) {
      if (message == std::string(buffer.data(), size)) return true;
    }
    return false;
  }

 private:
  const std::string name_ = "gfxdepot-test-" + RandomHex(8);
  const int socket_ = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
};

class DaemonTest : public HostFixture {
 protected:
  DaemonTest() { environment_ = server_.environment(environment_); }

  void Upload(const simulation::TestLibrary& library, Arguments more = {}) {
    more.insert(more.begin(), {"upload", Pack(library)});
    ASSERT_THAT(server_.Run(more), ExitsWith(0));
  }

  void Start(Arguments more = {}) {
    more.insert(more.begin(), {"agent", "--root", root_, "--host-name", "a1"});
    agent_ = Process::Start(Gfxdepot(more, environment_)).value();
  }

  ProcessResult Stop() {
    agent_->Signal(SIGTERM);
    return agent_->Wait(absl::Minutes(1));
  }

  // The version that the server expects its one host to choose.
  std::string Foreseen() const {
    const auto coverage =
        OutputOf<v1::CoverageReport>(server_.Run({"coverage", "--json"}));
    EXPECT_EQ(coverage.rows(0).hosts(), 1);
    return coverage.rows(0).cells(0).version();
  }

  TestServer server_ = TestServer::Start().value();
  std::optional<Process> agent_;
};

TEST_F(DaemonTest, FollowsItsChannelWithoutPollingAndKeepsABadBuildOut) {
  Upload({.release = 1});
  Start({"--interval", "10m"});
  ASSERT_OK(agent_->AwaitLine("installed 0.1 (proven"));
  Upload({.release = 2, .flaw = Flaw::kCrash});
  ASSERT_OK(agent_->AwaitLine("validation did not pass; 0.1"));
  Upload({.release = 3});
  ASSERT_OK(agent_->AwaitLine("switched from 0.1 to 0.3"));
  EXPECT_THAT(Sync({}), ExitsWith(1, "another agent"));
  EXPECT_THAT(Run({"rollback"}), ExitsWith(0));
  Upload({.release = 4});
  ASSERT_OK(agent_->AwaitLine("held at 0.1"));
  EXPECT_THAT(Stop(), ExitsWith(0, "stopped"));
}

TEST_F(DaemonTest, ReadsItsConfigFileAndTellsSystemdAndKubernetes) {
  Upload({.release = 1});
  Upload({.release = 1}, {"--name", "unwanted"});
  const Path config = scratch_.path() / "agent.conf";
  const Path features = scratch_.path() / "features";
  ASSERT_OK(WriteFileDurably(
      config,
      absl::StrCat("\xef\xbb\xbf# A GPU host\r\n\r\nLibrary = rocBLAS\r\n",
                   "label = \"rack=7\"\r\nfeature-file = ", features.string(),
                   "\r\nsysfs_root = ", host_.sysfs_root().string(), "\r\n")));
  const NotifySocket systemd;
  environment_["NOTIFY_SOCKET"] = systemd.variable();
  Start({"--config", config});
  ASSERT_TRUE(systemd.Await("READY=1")) << agent_->Transcript();
  ASSERT_TRUE(systemd.Await("STATUS=rocblas 0.1 proven"))
      << agent_->Transcript();
  EXPECT_THAT(Stop(), ExitsWith(0));
  EXPECT_TRUE(systemd.Await("STOPPING=1"));
  EXPECT_THAT(*ReadFile(features), AllOf(HasSubstr("/gfx.gfx1030=1\n"),
                                         HasSubstr("/proven.rocblas=0.1\n")));
}

TEST_F(DaemonTest, IsReadyBeforeItCanProbe) {
  ASSERT_OK(MakeFolders(root_ / ".gfxdepot"));
  ASSERT_OK_AND_ASSIGN(
      const File lock,
      File::Open(root_ / ".gfxdepot/change.lock", OpenMode::kLock));
  ASSERT_OK(lock.TryLock());
  const NotifySocket systemd;
  environment_["NOTIFY_SOCKET"] = systemd.variable();
  Start();
  EXPECT_TRUE(systemd.Await("READY=1")) << agent_->Transcript();
}

TEST_F(DaemonTest, StartsOfflineAndCatchesUpWithItsOwnCredential) {
  Upload({.release = 1});
  ASSERT_THAT(Sync({"--host-name", "a1"}), ExitsWith(0));
  Upload({.release = 2});
  server_.Kill();
  environment_["GFXDEPOT_TOKEN_FILE"] = std::nullopt;
  EXPECT_THAT(Sync({"--retry-time", "0s"}), ExitsWith(5));
  ASSERT_OK(host_.ReplaceGpus({"gfx1030", "gfx1030"}));
  const size_t launched = host_.LaunchedKernels().size();
  Start({"--retry-time", "0s"});
  ASSERT_OK(agent_->AwaitLine("working offline"));
  ASSERT_OK(agent_->AwaitLine("0.1 (proven on gfx1030) stays"));
  EXPECT_GT(host_.LaunchedKernels().size(), launched);
  ASSERT_OK(server_.Restart());
  ASSERT_OK(agent_->AwaitLine("switched from 0.1 to 0.2"));
}

TEST_F(DaemonTest, TriesAgainOnceTheGpuIsFree) {
  ASSERT_OK(host_.SetFault(simulation::Fault::kOutOfMemory));
  Upload({.release = 1});
  Start();
  ASSERT_OK(agent_->AwaitLine("busy"));
  ASSERT_OK(host_.SetFault(simulation::Fault::kNone));
  ASSERT_OK(agent_->AwaitLine("installed 0.1 (proven"));
}

TEST_F(DaemonTest, StopsInTheMiddleOfAHangWithoutBlamingTheBuild) {
  Upload({.release = 1});
  ASSERT_OK(host_.SetFault(simulation::Fault::kHang));
  Start({"--check-timeout", "1h"});
  ASSERT_OK(agent_->AwaitLine("validating rocblas 0.1"));
  EXPECT_THAT(Stop(), ExitsWith(0));
  EXPECT_EQ(VersionInUse(), "");
  ASSERT_OK(host_.SetFault(simulation::Fault::kNone));
  EXPECT_THAT(Sync({}), ExitsWith(0));
}

TEST_F(DaemonTest, ASyncIsReportedAndTheNextOneFetchesAndRunsNothing) {
  Upload({.release = 1});
  EXPECT_THAT(Run({"sync", "--dry-run"}), ExitsWith(0, "would install"));
  const Arguments flags = {"--host-name", "a1", "--label", "rack=r7"};
  ASSERT_THAT(Sync(flags), ExitsWith(0));
  EXPECT_THAT(server_.Run({"host", "show", "a1", "--json"}).output,
              AllOf(HasSubstr("OUTCOME_PASSED"), HasSubstr("r7")));
  const auto again = OutputOf<v1::SyncReport>(Sync(flags));
  EXPECT_EQ(again.downloaded_bytes(), 0);
  EXPECT_EQ(again.results_size(), 0);
  EXPECT_THAT(Sync({"rocfft"}), ExitsWith(3, "rocfft"));
  ASSERT_OK(RemoveTree(root_ / "rocblas/current/lib/rocblas"));
  environment_["GFXDEPOT_TOKEN_FILE"] = std::nullopt;
  EXPECT_THAT(Run({"verify"}), ExitsWith(0, ": repaired"));
}

TEST_F(DaemonTest, AHostWithATrustedKeyInstallsOnlyWhatItSigned) {
  const auto key = artifact::SigningKey::Generate();
  const Path private_file = scratch_.path() / "publisher.key";
  const Path public_file = scratch_.path() / "publisher.pub";
  ASSERT_OK(WriteFileDurably(private_file, key.Pem()));
  ASSERT_OK(WriteFileDurably(public_file, key.Public().Pem()));
  Upload({.release = 1}, {"--sign-key", private_file});
  ASSERT_THAT(Sync({"--trust-key", public_file}), ExitsWith(0));
  Upload({.release = 2});
  const auto launched = host_.LaunchedKernels();
  EXPECT_THAT(Sync({"--trust-key", public_file}), ExitsWith(6));
  EXPECT_EQ(host_.LaunchedKernels(), launched);
  EXPECT_EQ(VersionInUse(), "0.1");
  EXPECT_EQ(Foreseen(), "0.1");
  ASSERT_THAT(server_.Run({"rule", "add", "processor", "--arch", "gfx1037",
                           "--generic", "gfx10-3-generic"}),
              ExitsWith(0));
  Upload({.release = 2}, {"--sign-key", private_file});
  EXPECT_EQ(Foreseen(), "0.2");
  EXPECT_THAT(Sync({"--trust-key", public_file}), ExitsWith(0));
  EXPECT_EQ(VersionInUse(), "0.2");
  EXPECT_THAT(*ReadFile(root_ / ".gfxdepot/state.json"),
              Not(HasSubstr("gfx1037")));
}

TEST_F(DaemonTest, TheServerForeseesWhatAHostsOwnOptInGivesIt) {
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  Upload({.processors = {"gfx900"}});
  EXPECT_THAT(Sync({"--no-validate"}), ExitsWith(3));
  EXPECT_EQ(Foreseen(), "");
  EXPECT_THAT(Sync({"--no-validate", "--allow-substitute", "gfx906=gfx900"}),
              ExitsWith(0));
  EXPECT_EQ(VersionInUse(), "0.1");
  EXPECT_EQ(Foreseen(), "0.1");
}

}  // namespace
}  // namespace gfxdepot::tests
