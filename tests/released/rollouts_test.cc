// Rollouts that a release has left in flight go on under today's program.

#include "absl/strings/str_cat.h"
#include "proto/sync.pb.h"
#include "testing/simulation/simulated_host.h"
#include "tests/released/released.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class InFlight : public Released {
 protected:
  void SetUp() override {
    Unpack("-rollouts");
    std::filesystem::permissions(In(""), std::filesystem::perms{0755});
  }

  static std::string List(const TestServer& server,
                          const std::string& channel) {
    return server.Run({"rollout", "list", "--channel", channel}).output;
  }

  // The version that the root has after a round. It may be a new one.
  std::string Sync(const TestServer& server, const std::string& channel,
                   const std::string& host) const {
    const std::string name = absl::StrCat(channel, "-", host);
    const ProcessResult synced =
        server.Run({"sync", "rocblas", "--channel", channel, "--root",
                    In("flight/" + name), "--host-name", name, "--json",
                    "--sysfs-root", host_.sysfs_root().string()},
                   host_.environment());
    return OutputOf<v1::SyncReport>(synced).names(0).version();
  }

  const simulation::SimulatedHost host_ =
      simulation::SimulatedHost::Create({"gfx1030"}).value();
};

TEST_P(InFlight, APauseHoldsAndItsPassStillCounts) {
  const TestServer server = Serve("flight/data");
  EXPECT_THAT(List(server, "paused"),
              AllOf(HasSubstr("in paused: paused"),
                    ContainsRegex("gfx1030 +widening +1 +1 +1 +0")));
  EXPECT_THAT(server.Run({"host", "list", "--channel", "paused", "--rollout",
                          "rocblas=0.2", "--counted-as", "passed"}),
              ExitsWith(0, "paused-a"));
  EXPECT_EQ(Sync(server, "paused", "b"), "0.1");
  EXPECT_EQ(Sync(server, "paused", "new"), "0.1");
  ASSERT_THAT(
      server.Run({"rollout", "resume", "rocblas=0.2", "--channel", "paused"}),
      ExitsWith(0));
  EXPECT_EQ(Sync(server, "paused", "b"), "0.2");
  EXPECT_EQ(Sync(server, "paused", "new"), "0.2");
  EXPECT_THAT(List(server, "paused"),
              AllOf(HasSubstr("in paused: complete"),
                    ContainsRegex("gfx1030 +complete +3 +0 +3 +0")));
}

TEST_P(InFlight, AHaltHoldsAndGainsItsEvidence) {
  const TestServer server = Serve("flight/data");
  EXPECT_THAT(
      List(server, "halted"),
      AllOf(ContainsRegex(
                "gfx1030 +halted +0 +1 +0 +1 +wrong result on halted-a"),
            HasSubstr("halted-a: sgemm NT")));
  EXPECT_EQ(Sync(server, "halted", "b"), "0.1");
  EXPECT_EQ(Sync(server, "halted", "new"), "0.1");
  EXPECT_THAT(List(server, "halted"),
              ContainsRegex("gfx1030 +halted +0 +2 +0 +1 "));
}

TEST_P(InFlight, ATurnStaysItsHosts) {
  const TestServer server =
      Serve("flight/data", {"--canary-timeout", "36500d"});
  EXPECT_EQ(Sync(server, "trying", "b"), "0.1");
  EXPECT_THAT(List(server, "trying"),
              ContainsRegex("gfx1030 +canary +0 +2 +0 +0 +trying: trying-a"));
}

TEST_P(InFlight, HistoryStartsWithWhatHostsHave) {
  const TestServer server = Serve("flight/data");
  EXPECT_THAT(server
                  .Run({"host", "list", "--installed", "rocblas=0.2", "--at",
                        "now", "--csv"})
                  .output,
              ::testing::MatchesRegex("host,[^\n]*\npaused-a,[^\n]*\n"));
}

INSTANTIATE_TEST_SUITE_P(Each, InFlight, ::testing::ValuesIn(kReleases));

}  // namespace
}  // namespace gfxdepot::tests
