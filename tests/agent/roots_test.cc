// Several roots of one host, and one root that several hosts try to use.

#include <string>

#include "proto/hosts.pb.h"
#include "tests/agent/release_fixture.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class RootsTest : public ReleaseFixture {
 protected:
  RootsTest() {
    environment_ = server_.environment(environment_);
    EXPECT_THAT(server_.Run({"upload", Pack({1}), "--channel", "old"}),
                ExitsWith(0));
    EXPECT_THAT(server_.Run({"upload", Pack({2}), "--channel", "new"}),
                ExitsWith(0));
    EXPECT_THAT(Join("old"), ExitsWith(0));
  }

  // The root is named for its channel.
  ProcessResult Join(const std::string& channel, const std::string& host = "n7",
                     Arguments more = {}) const {
    more.insert(more.begin(), {"sync", "--root", At(channel), "--channel",
                               channel, "--host-name", host});
    return Run(more);
  }

  v1::ListHostsResponse Hosts() const {
    return OutputOf<v1::ListHostsResponse>(
        server_.Run({"host", "list", "--json"}));
  }

  TestServer server_ = TestServer::Start().value();
};

TEST_F(RootsTest, ASecondRootNeedsNoTokenAndItsHostCountsOnce) {
  environment_["GFXDEPOT_TOKEN_FILE"] = std::nullopt;
  ASSERT_THAT(Join("new"), ExitsWith(0, "installed 0.2"));
  ASSERT_THAT(Join("old"), ExitsWith(0, "0.1 (proven"));
  ASSERT_EQ(Hosts().hosts_size(), 1);
  EXPECT_EQ(Hosts().hosts(0).further_roots_size(), 1);
  EXPECT_THAT(server_.Run({"host", "list"}).output,
              HasSubstr("rocblas=0.1 rocblas=0.2"));
  for (const char* channel : {"old", "new"}) {
    EXPECT_THAT(server_.Run({"coverage", "--channel", channel}),
                ExitsWith(0, "(1 proven)"));
  }
  ASSERT_THAT(
      server_.Run({"host", "forget", "n7", "--further-root", At("new")}),
      ExitsWith(0));
  EXPECT_EQ(Hosts().hosts(0).further_roots_size(), 0);
  EXPECT_THAT(server_.Run({"coverage", "--channel", "new"}).output,
              Not(HasSubstr("proven")));
}

TEST_F(RootsTest, TwoRootsOnOneChannelCountAsOneHost) {
  ASSERT_THAT(Run({"sync", "--channel", "old", "--host-name", "n7"}),
              ExitsWith(0));
  EXPECT_THAT(server_.Run({"coverage", "--channel", "old"}),
              ExitsWith(0, "(1 proven)"));
}

TEST_F(RootsTest, TheNameAloneAddsNoRoot) {
  environment_["HOME"] = At("another user");
  EXPECT_THAT(Join("new"), ExitsWith(6, "another host is enrolled as"));
  EXPECT_EQ(Hosts().hosts(0).further_roots_size(), 0);
}

TEST_F(RootsTest, NorDoesTheCredentialOnOtherHardware) {
  ASSERT_OK(host_.ReplaceGpus({"gfx90a"}));
  EXPECT_THAT(Join("new"), ExitsWith(6, "another host is enrolled as"));
}

TEST_F(RootsTest, AWipedRootTakesItsOldPlace) {
  for (int time = 0; time < 2; ++time) {
    ASSERT_OK(RemoveTree(At("old")));
    ASSERT_THAT(Join("old"), ExitsWith(0));
  }
  ASSERT_EQ(Hosts().hosts_size(), 1);
  EXPECT_EQ(Hosts().hosts(0).further_roots_size(), 0);
}

TEST_F(RootsTest, BothComeBackAsOneHostAfterItIsForgotten) {
  ASSERT_THAT(Join("new"), ExitsWith(0));
  ASSERT_THAT(server_.Run({"host", "forget", "n7"}), ExitsWith(0));
  ASSERT_THAT(Join("new"), ExitsWith(0));
  ASSERT_THAT(Join("old"), ExitsWith(0));
  ASSERT_EQ(Hosts().hosts_size(), 1);
  EXPECT_EQ(Hosts().hosts(0).further_roots_size(), 1);
}

TEST_F(RootsTest, AnotherHostIsRefusedARootAndChangesNothing) {
  const Snapshot before = SnapshotOf(At("old"));
  ASSERT_OK(host_.ReplaceGpus({"gfx90a"}));
  EXPECT_THAT(Join("old", "n8", {"--forget", "all"}),
              ExitsWith(6, "is enrolled as \"n7\""));
  EXPECT_THAT(Run({"agent", "--root", At("old"), "--host-name", "n8"}),
              ExitsWith(6));
  EXPECT_EQ(SnapshotOf(At("old")), before);
  EXPECT_THAT(Join("old"), ExitsWith(0, "proven on gfx90a"));
  EXPECT_THAT(Join("old", "n8", {"--forget", "host"}),
              ExitsWith(0, "a host of its own"));
  EXPECT_THAT(Join("old", "n8"), ExitsWith(0));
  EXPECT_EQ(Hosts().hosts_size(), 2);
}

TEST_F(RootsTest, AnotherMachineIsRefusedWithNoNameGiven) {
  ASSERT_THAT(
      Shell(
          R"(sed -i -E 's/("host_name": ").*"/\1other"/' old/.gfxdepot/settings.json)"),
      ExitsWith(0));
  ASSERT_OK(host_.ReplaceGpus({"gfx90a"}));
  EXPECT_THAT(Run({"sync", "--root", At("old")}),
              ExitsWith(6, "another machine"));
}

}  // namespace
}  // namespace gfxdepot::tests
