// What the server says of a host: its state, its gaps, and what it has run.

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "db/switches.h"
#include "server/contract/deployment.h"
#include "server/fleet/fleet_handlers.h"
#include "server/publish/publish_handlers.h"
#include "testing/text_proto.h"

namespace gfxdepot::server {
namespace {

using ::testing::HasSubstr;

class Standing : public Deployment {
 protected:
  Standing() { Sync(host_); }

  v1::GetHostResponse Shown() {
    return GetHost(Admin(), Text("name: 'a'")).value();
  }

  v1::CoverageReport Coverage() {
    return GetCoverage(Admin(), Text("filter { processor: 'gfx1030' }"))
        .value();
  }
  v1::CoverageCell Cell() { return Coverage().rows(0).cells(0); }

  v1::ChangeResponse Block(const std::string& version) {
    return SetBlock(Admin(),
                    Text("artifact: 'rocblas=" + version +
                         "' options { force: true } "
                         "block { processor: 'gfx1030' reason: 'NaNs' }"))
        .value();
  }

  void Delete(const std::string& version) {
    ASSERT_OK(DeleteArtifact(Admin(), Text("artifact: 'rocblas=" + version +
                                           "' options { force: true }")));
  }

  std::string RanAt(const std::string& build, absl::Time time) {
    return HostNames(
        absl::StrCat("installed: '", build,
                     "' at_time { seconds: ", absl::ToUnixSeconds(time), " }"));
  }

  const std::string first_ = Upload("1", {"gfx1030"});
  TestHost host_ = NewHost("a", "gfx1030");
};

TEST_F(Standing, AFailedUpdateLeavesTheHostProvenAndCountsUntilItIsPast) {
  Upload("2", {"gfx1030"});
  Sync(host_, v1::OUTCOME_CRASH);
  EXPECT_EQ(Shown().host().state(), v1::Host::PROVEN);
  EXPECT_EQ(HostNames("library: 'rocblas' count: FAILED"), "a");
  Upload("3", {"gfx1030"});
  EXPECT_EQ(Cell().version(), "3");
  EXPECT_EQ(Cell().installed(0).version(), "1");
  EXPECT_EQ(Shown().waits(0).reason(), "it waits for its turn");
  Sync(host_);
  EXPECT_EQ(Cell().failed_hosts(), 0);
  EXPECT_EQ(Cell().waiting_hosts(), 0);
}

TEST_F(Standing, HostsThatFailTheOnlyBuildHaveNoneAndCountOnce) {
  for (const char* name : {"b", "c"}) {
    TestHost host = NewHost(name, "gfx1030");
    Sync(host, v1::OUTCOME_WRONG_RESULT);
  }
  EXPECT_EQ(Cell().fit(), v1::FIT_NONE);
  EXPECT_EQ(Cell().failed_hosts(), 2);
  EXPECT_EQ(Cell().uncovered_hosts(), 0);
  EXPECT_EQ(HostNames("gap: true state: FAILING"), "b c");
  Delete("1");
  EXPECT_EQ(HostNames("state: EMPTY"), "b c");
}

TEST_F(Standing, AGpuThatCannotBeUsedIsAGapWithItsReason) {
  for (const auto& [outcome, words] :
       {std::pair(v1::OUTCOME_NO_RUNTIME, "no driver"),
        std::pair(v1::OUTCOME_NO_PERMISSION, "no permission"),
        std::pair(v1::OUTCOME_BUSY, "out of memory")}) {
    Sync(host_, outcome);
    EXPECT_THAT(Coverage().gaps(0).reason(), HasSubstr(words));
    EXPECT_THAT(Shown().host().reason(), HasSubstr(words));
    EXPECT_EQ(Cell().broken_hosts(), 1);
    EXPECT_EQ(Cell().proven_hosts(), 0);
  }
  host_.report.clear_results();
  host_.report.mutable_profile()->clear_devices();
  *host_.report.add_devices() =
      Text("processor: 'gfx1030' unusable_reason: 'vfio-pci has it'");
  Leave(host_);
  EXPECT_THAT(Cell().broken_reason(), HasSubstr("vfio-pci has it"));
  EXPECT_EQ(HostNames("live: true processor: 'gfx1030'"), "a");
  host_.report.clear_devices();
  Leave(host_);
  EXPECT_EQ(GetCoverage(Admin(), {})->gaps(0).reason(), "its GPU is gone");
  host_.Wipe();
  Leave(host_);
  EXPECT_EQ(GetCoverage(Admin(), {})->gap_hosts(), 0);
}

TEST_F(Standing, ABlockBeatsAHoldAndOutlastsTheBuild) {
  Upload("2", {"gfx1030"});
  Sync(host_);
  Pass({});
  ASSERT_TRUE(host_.RollBack());
  Leave(host_);
  EXPECT_EQ(Block("1").impacts(0).impact().effects(0).version_after(), "2");
  Delete("1");
  Restart();
  EXPECT_THAT(Shown().host().reason(), HasSubstr("blocked on gfx1030: NaNs"));
  EXPECT_EQ(Cell().blocked_hosts(), 1);
  EXPECT_EQ(Cell().proven_hosts(), 0);
  EXPECT_EQ(Wanted(host_), "2");
  Upload("1", {"gfx1030"});
  EXPECT_EQ(GetArtifact(Admin(), Text("artifact: 'rocblas=1'"))->blocks_size(),
            1);
}

TEST_F(Standing, ImpactAllowsForPausesAndCanaries) {
  Upload("2", {"gfx1030"});
  const auto paused =
      SteerRollout(Admin(), Text("artifact: 'rocblas=2' action: PAUSE"));
  EXPECT_EQ(paused->impacts(0).impact().effects(0).kind(),
            v1::Effect::LEFT_ON_OLD_VERSION);
  EXPECT_TRUE(Withdraw(Admin(), Text("artifact: 'rocblas=1'"))->needs_force());
  ASSERT_OK(
      SteerRollout(Admin(), Text("artifact: 'rocblas=2' action: RESUME")));
  EXPECT_FALSE(
      Withdraw(Admin(),
               Text("artifact: 'rocblas=1' options { validate_only: true }"))
          ->needs_force());
  // Its hosts would have nothing until the canary has passed.
  EXPECT_TRUE(Block("1").needs_force());
}

TEST_F(Standing, APinSaysThatItsBuildHasGone) {
  ASSERT_OK(
      SetPin(Admin(), Text("pin { name: 'rocblas' version: '1' host: 'a' }")));
  EXPECT_FALSE(ListPins(Admin(), {})->pins(0).dangling());
  Delete("1");
  EXPECT_TRUE(ListPins(Admin(), {})->pins(0).dangling());
}

TEST_F(Standing, SwitchesSayWhoRanWhatEvenOnceItIsForgotten) {
  const absl::Time start = now_;
  Upload("2", {"gfx1030"});
  Pass(absl::Hours(1));
  Sync(host_);
  // It is rolled back an hour later, and says so a day after that.
  ASSERT_TRUE(host_.RollBack());
  v1::Switch& own = *host_.report.add_switches() =
      Text("name: 'rocblas' version: '1' rollback: true artifact_id: '" +
           first_ + "'");
  *own.mutable_create_time() = ToTimestamp(start + absl::Hours(2));
  Pass(absl::Hours(25));
  Leave(host_);
  Pass(absl::Hours(1));
  ASSERT_OK(ForgetHost(Admin(), Text("name: 'a'")));

  EXPECT_EQ(RanAt("rocblas=1", start - absl::Seconds(1)), "");
  EXPECT_EQ(RanAt("rocBLAS=1", start), "a");
  EXPECT_EQ(RanAt("rocblas=1", start + absl::Hours(1)), "");
  EXPECT_EQ(RanAt("rocblas=2", start + absl::Hours(1)), "a");
  EXPECT_EQ(RanAt("rocblas=2", start + absl::Hours(2)), "");
  EXPECT_EQ(RanAt("rocblas", start + absl::Hours(2)), "a");
  EXPECT_EQ(HostNames("installed: 'rocblas'"), "");
  const v1::GetHostResponse shown = Shown();
  EXPECT_TRUE(shown.host().forgotten());
  ASSERT_EQ(shown.switches_size(), 3);
  EXPECT_TRUE(shown.switches(0).rollback());
  EXPECT_EQ(shown.switches(0).replaced_version(), "2");
}

TEST_F(Standing, SwitchesAreBounded) {
  std::vector<v1::Switch> many(db::kKeptSwitches + 5,
                               Text("name: 'other' artifact_id: 'x'"));
  ASSERT_OK(backend_->catalog().Write(db::AddSwitches, "a", many));
  // The one to the rocblas that it still runs stays.
  EXPECT_EQ(Shown().switches_size(), db::kKeptSwitches + 1);
  ASSERT_OK(backend_->catalog().Write(db::DropOldSwitches,
                                      now_ + 2 * db::kSwitchLifetime));
  EXPECT_EQ(Shown().switches_size(), 2);
  EXPECT_EQ(HostNames("installed: 'rocblas=1' processor: 'gfx1030'"), "a");
}

TEST_F(Standing, APartOfANameIsText) {
  NewHost("Node_1", "gfx1030");
  NewHost("node-1", "gfx1030");
  EXPECT_EQ(HostNames("name_part: 'NODE'"), "Node_1 node-1");
  EXPECT_EQ(HostNames("name_part: 'e_1'"), "Node_1");
  EXPECT_EQ(HostNames("name_part: '%'"), "");
}

}  // namespace
}  // namespace gfxdepot::server
