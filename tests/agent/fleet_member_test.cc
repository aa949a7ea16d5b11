// A real host as the server sees it: when its GPU breaks, when it is copied or
// wiped, and when it goes back.

#include <string>

#include "absl/strings/str_join.h"
#include "proto/channels.pb.h"
#include "proto/hosts.pb.h"
#include "testing/packs/library_writer.h"
#include "tests/agent/host_fixture.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using simulation::Fault;
using ::testing::HasSubstr;
using ::testing::Not;

class FleetMemberTest : public HostFixture {
 protected:
  FleetMemberTest() {
    environment_ = server_.environment(environment_);
    Admin({"upload", Pack({1})});
    EXPECT_THAT(Join("a"), ExitsWith(0));
  }

  void Admin(const Arguments& arguments) const {
    ASSERT_THAT(server_.Run(arguments), ExitsWith(0));
  }

  ProcessResult Join(const std::string& name, Arguments more = {}) const {
    more.insert(more.begin(), {"sync", "--host-name", name});
    return Run(more);
  }

  std::string Hosts(Arguments filters = {}) const {
    filters.insert(filters.begin(), {"host", "list", "--json"});
    return absl::StrJoin(
        OutputOf<v1::ListHostsResponse>(server_.Run(filters)).hosts(), " ",
        [](std::string* text, const v1::Host& host) {
          text->append(host.name());
        });
  }

  v1::ProcessorRollout Progress() const {
    return OutputOf<v1::ListRolloutsResponse>(
               server_.Run({"rollout", "list", "--json"}))
        .rollouts(0)
        .processors(0);
  }

  // Makes a copy of the root the one that commands act on.
  void Clone(const Path& from, const std::string& name) {
    root_ = scratch_.path() / name;
    ASSERT_THAT(RunProcess({.arguments = {"cp", "-a", from, root_}}),
                IsOkAndHolds(ExitsWith(0)));
  }

  TestServer server_ = TestServer::Start().value();
};

TEST_F(FleetMemberTest, AFaultyGpuFailsNoBuildAndRecoversByItself) {
  Admin({"upload", Pack({2})});
  for (const Fault fault : {Fault::kWrongResults, Fault::kCrash}) {
    ASSERT_OK(host_.SetFault(fault));
    EXPECT_THAT(Join("a"), ExitsWith(4));
    EXPECT_THAT(Join("a").output, HasSubstr("own kernels fail"));
    EXPECT_EQ(Hosts({"--counted-as", "broken", "--state", "failing"}), "a");
    EXPECT_THAT(server_.Run({"coverage", "--gaps", "--fail-on-gap"}),
                ExitsWith(3, "own kernels fail"));
    EXPECT_THAT(server_.Run({"rollout", "list"}).output,
                Not(HasSubstr("halted")));
    ASSERT_OK(host_.SetFault(Fault::kNone));
    EXPECT_THAT(Join("a"), ExitsWith(0));
    EXPECT_EQ(Hosts({"--state", "proven"}), "a");
  }
  EXPECT_THAT(Join("a"), ExitsWith(0));
  EXPECT_EQ(VersionInUse(), "0.2");
}

TEST_F(FleetMemberTest, AProofEndsWithTheDriverAndComesBackWithIt) {
  for (const Fault fault : {Fault::kNoDriver, Fault::kNoPermission}) {
    ASSERT_OK(host_.SetFault(fault));
    EXPECT_THAT(Join("a"), ExitsWith(4));
    EXPECT_EQ(Hosts({"--gap"}), "a");
    ASSERT_OK(host_.SetFault(Fault::kNone));
    EXPECT_THAT(Join("a"), ExitsWith(0));
    EXPECT_THAT(server_.Run({"coverage", "--fail-on-gap"}),
                ExitsWith(0, "(1 proven)"));
  }
}

TEST_F(FleetMemberTest, ARollbackFailsItsSoakEvenIfItIsReleasedUnseen) {
  Admin({"channel", "set", "stable", "--soak", "1h"});
  Admin({"upload", Pack({2})});
  EXPECT_THAT(server_.Run({"resolve", "--device", "gfx1030"}),
              ExitsWith(0, "0.2 has not passed a canary"));
  ASSERT_THAT(Join("a"), ExitsWith(0));
  EXPECT_EQ(Progress().stage(), v1::ProcessorRollout::SOAKING);
  ASSERT_THAT(Run({"rollback"}), ExitsWith(0));
  ASSERT_THAT(Run({"rollback", "--release"}), ExitsWith(0));
  ASSERT_THAT(Join("a"), ExitsWith(0));
  EXPECT_EQ(VersionInUse(), "0.1");
  EXPECT_EQ(Progress().halt_reason(), "a rollback on a");
  EXPECT_THAT(server_.Run({"host", "show", "a"}).output,
              ::testing::ContainsRegex("rocblas +0.2 +0.1 +rollback"));
  EXPECT_EQ(Hosts({"--installed", "rocblas=0.2"}), "");
  EXPECT_EQ(Hosts({"--installed", "rocblas=0.1", "--at", "now"}), "a");
  EXPECT_THAT(server_.Run({"host", "list", "--installed", "rocblas", "--at",
                           "tuesday"}),
              ExitsWith(2, "2026-03-01"));
}

TEST_F(FleetMemberTest,
       ABlockEndsAHoldThoughItsBuildIsDeletedAndBarsARollback) {
  Admin({"upload", Pack({2}), "--no-rollout"});
  ASSERT_THAT(Join("a"), ExitsWith(0));
  ASSERT_THAT(Run({"rollback"}), ExitsWith(0));
  Admin({"block", "rocblas=0.1", "--arch", "gfx1030", "--reason", "NaNs"});
  Admin({"artifact", "delete", "rocblas=0.1"});
  EXPECT_THAT(Join("a"), ExitsWith(0, "has ended the rollback's hold"));
  EXPECT_THAT(Run({"rollback"}), ExitsWith(1, "blocked on gfx1030 (NaNs)"));
  EXPECT_EQ(VersionInUse(), "0.2");
}

TEST_F(FleetMemberTest, ACheckCommandKeepsOutOnlyTheBuildThatFailsIt) {
  const Path demo = scratch_.path() / "demo";
  ASSERT_OK(fixtures::WriteLibrary(demo, {.hip_major = HipMajor()}));
  Admin({"upload", demo});
  Admin({"upload", Pack({2})});
  const ProcessResult synced =
      Join("a", {"--no-validate", "--check-command",
                 "case $LD_LIBRARY_PATH in */demo/*) exit 1; esac"});
  EXPECT_THAT(synced, ExitsWith(4, "demo: "));
  EXPECT_EQ(VersionInUse(), "0.2");
  EXPECT_FALSE(Exists(root_ / "demo/current"));
}

TEST_F(FleetMemberTest, CopiesOfARootBecomeHostsOfTheirOwnOrAreRefused) {
  const Path golden = root_;
  Clone(golden, "named");
  EXPECT_THAT(Join("b"), ExitsWith(0, "a host of its own"));
  EXPECT_EQ(Hosts(), "a b");
  // One copy is a move, as far as anyone can tell.
  Clone(golden, "moved");
  EXPECT_THAT(Join("a"), ExitsWith(0));
  Clone(golden, "twin");
  EXPECT_THAT(Join("a"), ExitsWith(6, "a copy of it is in use"));
  EXPECT_THAT(Run({"sync"}), ExitsWith(0, "a host of its own"));
  EXPECT_EQ(
      OutputOf<v1::ListHostsResponse>(server_.Run({"host", "list", "--json"}))
          .hosts_size(),
      3);
}

TEST_F(FleetMemberTest, AWipedHostKeepsItsPinWithATokenThatMayReclaim) {
  const Path token = scratch_.path() / "join.token";
  Admin({"token", "create", "join", "--role", "host", "--may-reclaim", "-o",
         token});
  Admin({"pin", "rocblas=0.1", "--host", "a"});
  Admin({"upload", Pack({2}), "--no-rollout"});
  ASSERT_OK(RemoveTree(root_));
  environment_["HOME"] = scratch_.path() / "new home";
  EXPECT_THAT(Join("a"), ExitsWith(6, "--may-reclaim"));
  EXPECT_THAT(Join("a", {"--token-file", token}), ExitsWith(0, "taken over"));
  EXPECT_EQ(VersionInUse(), "0.1");
  EXPECT_EQ(Hosts(), "a");
}

}  // namespace
}  // namespace gfxdepot::tests
