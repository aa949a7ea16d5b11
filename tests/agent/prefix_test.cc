// One tree for the nodes of a cluster. site_test.cc loads its module.

#include <string>

#include "proto/validation.pb.h"
#include "testing/packs/library_writer.h"
#include "tests/agent/release_fixture.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;

class PrefixTest : public ReleaseFixture {
 protected:
  PrefixTest() {
    environment_ = server_.environment(environment_);
    const Path pack = Pack();
    EXPECT_THAT(server_.Run({"upload", pack, Sdk(pack), "--name", "rocm",
                             "--version", "1"}),
                ExitsWith(0));
    EXPECT_THAT(Fetch({"rocm"}), ExitsWith(0));
  }

  ProcessResult Fetch(Arguments more) const {
    more.insert(more.begin(),
                {"fetch", "--device", "gfx90a", "--device", "gfx1031",
                 "--output", prefix_, "--modulefile", At("modules/rocm/1")});
    return Run(more);
  }

  TestServer server_ = TestServer::Start().value();
  const Path prefix_ = At("sw/rocm");
};

TEST_F(PrefixTest, GivesEachNodeItsOwnOverride) {
  EXPECT_FALSE(EnvOf(prefix_).contains("HSA_OVERRIDE_GFX_VERSION"));
  EXPECT_EQ(EnvOf(prefix_)["ROCM_PATH"], prefix_.string());
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  EXPECT_EQ(EnvOf(prefix_)["HSA_OVERRIDE_GFX_VERSION"], "10.3.0");
  ASSERT_OK(host_.ReplaceGpus({"gfx908"}));
  EXPECT_THAT(Run({"env", "--root", prefix_}), ExitsWith(3, "--device"));
  ASSERT_THAT(Fetch({"--device", "gfx908"}), ExitsWith(0));
  EXPECT_THAT(Run({"validate", prefix_}), ExitsWith(0, "is proven on gfx908"));
}

TEST_F(PrefixTest, ValidationKeepsToTheJobsGpus) {
  ASSERT_OK(host_.ReplaceGpus({"gfx90a", "gfx1031", "gfx1031"}));
  ASSERT_OK(host_.SetFault(simulation::Fault::kWrongResults, "gfx90a"));
  environment_["ROCR_VISIBLE_DEVICES"] = "2";
  EXPECT_EQ(EnvOf(prefix_)["ROCR_VISIBLE_DEVICES"], "2");
  const ProcessResult proven = Run({"validate", prefix_, "--json"});
  ASSERT_THAT(proven, ExitsWith(0));
  const auto report = OutputOf<v1::ValidationReport>(proven);
  ASSERT_EQ(report.results_size(), 1);
  EXPECT_EQ(report.results(0).depth(), v1::DEPTH_COMPUTED);
  environment_["ROCR_VISIBLE_DEVICES"] = "0";
  EXPECT_THAT(Run({"validate", prefix_}),
              ExitsWith(4, "is not proven on gfx90a"));
  environment_["ROCR_VISIBLE_DEVICES"] = "-1";
  EXPECT_THAT(Run({"validate", prefix_}),
              ExitsWith(3, "no AMD GPU is in sight"));
}

TEST_F(PrefixTest, TheServerHearsOfItAndThePrefixStaysAsItIs) {
  const Snapshot before = SnapshotOf(prefix_);
  for (int time = 0; time < 2; ++time) {
    EXPECT_THAT(Run({"validate", prefix_, "--host-name", "n1"}),
                ExitsWith(0, "has this from n1"));
  }
  EXPECT_THAT(server_.Run({"coverage"}), ExitsWith(0, "1 (1 proven)"));
  EXPECT_EQ(SnapshotOf(prefix_), before);
  server_.Kill();
  EXPECT_THAT(Run({"validate", prefix_}),
              ExitsWith(0, "has not heard of this"));
}

TEST_F(PrefixTest, DamageIsFoundAndTheSameFetchRepairsIt) {
  ASSERT_OK(fixtures::Put(prefix_ / "include/hip/hip_runtime.h", "// HOP\n"));
  EXPECT_THAT(Run({"validate", prefix_}),
              ExitsWith(7, "hip_runtime.h has other content"));
  ASSERT_THAT(Fetch({}), ExitsWith(0));
  EXPECT_THAT(Run({"validate", prefix_}), ExitsWith(0));
}

TEST_F(PrefixTest, AFolderWithNoRecordIsValidatedToo) {
  ASSERT_THAT(Run({"fetch", "--device", "gfx1030", "--output", At("plain")}),
              ExitsWith(0));
  EXPECT_THAT(Run({"validate", At("plain")}),
              ExitsWith(0, "is proven on gfx1030"));
  EXPECT_THAT(
      Run({"validate", Pack({.flaw = simulation::Flaw::kWrongResults})}),
      ExitsWith(4));
  EXPECT_THAT(Run({"validate", At("missing")}), ExitsWith(2, "is no folder"));
}

TEST_F(PrefixTest, TakesTheOneBuildThatServesAllNodesAndNeverAnother) {
  ASSERT_THAT(
      server_.Run({"upload", Pack({.release = 2, .processors = {"gfx90a"}}),
                   "--name", "rocm", "--version", "2"}),
      ExitsWith(0));
  EXPECT_THAT(Fetch({}), ExitsWith(0, "rocm 1 ("));
  EXPECT_THAT(Fetch({"--device", "gfx1201"}),
              ExitsWith(3, "No one build serves all"));
  EXPECT_THAT(
      Run({"fetch", "rocm=2", "--device", "gfx90a", "--output", prefix_}),
      ExitsWith(1, "which jobs may be using"));
}

TEST_F(PrefixTest, IsNeverARootToo) {
  EXPECT_THAT(Run({"sync", "--root", prefix_}), ExitsWith(2, "is a prefix"));
  ASSERT_THAT(Run({"sync"}), ExitsWith(0));
  EXPECT_THAT(Run({"fetch", "--output", root_, "--modulefile", At("m")}),
              ExitsWith(2, "is a host's root"));
}

TEST_F(PrefixTest, AnothersModulefileStays) {
  ASSERT_OK(fixtures::Put(At("modules/rocm/1"), "#%Module\nsetenv MINE 1\n"));
  EXPECT_THAT(Fetch({}), ExitsWith(1, "no modulefile of gfxdepot's"));
  EXPECT_THAT(ReadFile(At("modules/rocm/1")), IsOkAndHolds(HasSubstr("MINE")));
  EXPECT_THAT(Run({"fetch", "--output", At("a\"b"), "--modulefile", At("m")}),
              ExitsWith(2, "double quote"));
}

}  // namespace
}  // namespace gfxdepot::tests
