#include "policy/channel/rollout.h"

#include <thread>

#include "absl/strings/str_cat.h"
#include "server/access/access_handlers.h"
#include "server/contract/deployment.h"
#include "server/fleet/check_in.h"
#include "server/fleet/fleet_handlers.h"
#include "server/fleet/waiting_room.h"
#include "server/publish/publish_handlers.h"
#include "testing/text_proto.h"

namespace gfxdepot::server {
namespace {

using ::testing::HasSubstr;
using Stage = v1::ProcessorRollout;

// Eight gfx1030 hosts and two gfx906 hosts have version 1, and 2 has just come.
class Rollout : public Deployment {
 protected:
  Rollout() {
    Upload("1", {"gfx1030", "gfx906"});
    for (int i = 0; i < 10; ++i) {
      auto& group = i < 8 ? navi_ : vega_;
      Sync(group.emplace_back(
          NewHost(absl::StrCat("host", i), i < 8 ? "gfx1030" : "gfx906")));
    }
    Upload("2", {"gfx1030", "gfx906"});
  }

  int OfferedTwo(std::vector<TestHost>& hosts) {
    int count = 0;
    for (TestHost& host : hosts) count += Wanted(host) == "2" ? 1 : 0;
    return count;
  }

  v1::Rollout Listed() { return ListRollouts(Admin(), {})->rollouts(0); }

  Stage::Stage StageOf(const std::string& processor) {
    const v1::Rollout rollout = Listed();
    return std::ranges::find(rollout.processors(), processor, &Stage::processor)
        ->stage();
  }

  void Steer(const std::string& action) {
    EXPECT_TRUE(
        SteerRollout(Admin(), Text("artifact: 'rocblas=2' action: " + action))
            .value()
            .applied());
  }

  std::vector<TestHost> navi_;
  std::vector<TestHost> vega_;
};

TEST_F(Rollout, OneCanaryOfEachProcessorGoesFirst) {
  EXPECT_EQ(OfferedTwo(navi_), 1);
  EXPECT_EQ(OfferedTwo(vega_), 1);
  EXPECT_EQ(StageOf("gfx1030"), Stage::CANARY);
}

TEST_F(Rollout, DoublesWithEachWaveOfPasses) {
  int done = 0;
  for (const int offered : {1, 2, 4, 8}) {
    ASSERT_EQ(OfferedTwo(navi_), offered);
    for (; done < offered; ++done) Sync(navi_[done]);
  }
  EXPECT_EQ(StageOf("gfx1030"), Stage::COMPLETE);
  EXPECT_EQ(Listed().state(), v1::Rollout::RUNNING);
  for (TestHost& host : vega_) Sync(host);
  EXPECT_EQ(Listed().state(), v1::Rollout::COMPLETE);
}

TEST_F(Rollout, AFailedCanaryHaltsItsProcessorAlone) {
  Sync(vega_[0], v1::OUTCOME_WRONG_RESULT);
  for (TestHost& host : navi_) Sync(host);
  EXPECT_EQ(OfferedTwo(navi_), 8);
  EXPECT_EQ(Wanted(vega_[1]), "1");
  EXPECT_EQ(StageOf("gfx906"), Stage::HALTED);
  TestHost newcomer = NewHost("newcomer", "gfx906");
  EXPECT_EQ(Wanted(newcomer), "1");
  EXPECT_THAT(ListAuditEvents(Admin(), {})->DebugString(),
              HasSubstr("gfx906 in stable: wrong result on host8"));
}

TEST_F(Rollout, ResumingAHaltGivesANewCanary) {
  Sync(navi_[0], v1::OUTCOME_CRASH);
  ASSERT_EQ(OfferedTwo(navi_), 0);
  Steer("RESUME");
  EXPECT_EQ(OfferedTwo(navi_), 1);
  EXPECT_EQ(Wanted(navi_[0]), "1");
}

TEST_F(Rollout, ASilentCanaryIsReplacedAndIsNoPass) {
  ASSERT_EQ(Wanted(navi_[0]), "2");
  now_ += settings_.turn_timeout - absl::Seconds(1);
  ASSERT_OK(ExpireTurns(*backend_));
  EXPECT_EQ(Wanted(navi_[1]), "1");
  now_ += absl::Seconds(1);
  ASSERT_OK(ExpireTurns(*backend_));
  EXPECT_EQ(OfferedTwo(navi_), 1);
  EXPECT_EQ(Wanted(navi_[1]), "2");
  EXPECT_EQ(StageOf("gfx1030"), Stage::CANARY);
}

TEST_F(Rollout, AHostsOwnTroubleNeitherPassesNorHalts) {
  Sync(navi_[0], v1::OUTCOME_BUSY);
  EXPECT_EQ(StageOf("gfx1030"), Stage::CANARY);
  EXPECT_EQ(OfferedTwo(navi_), 1);
}

TEST_F(Rollout, AHostWithNothingDoesNotWait) {
  ASSERT_EQ(OfferedTwo(navi_), 1);
  TestHost newcomer = NewHost("newcomer", "gfx1030");
  EXPECT_EQ(Wanted(newcomer), "2");
}

TEST_F(Rollout, APauseHoldsAcrossARestart) {
  Sync(navi_[0]);
  Steer("PAUSE");
  Restart();
  EXPECT_EQ(OfferedTwo(navi_), 1);
  EXPECT_EQ(Listed().state(), v1::Rollout::PAUSED);
  Steer("RESUME");
  EXPECT_EQ(OfferedTwo(navi_), 2);
}

TEST_F(Rollout, AnAbortTakesHostsBackAndAPromotionStartsOver) {
  Sync(navi_[0]);
  Steer("ABORT");
  EXPECT_EQ(Wanted(navi_[0]), "1");
  Sync(navi_[0]);
  EXPECT_EQ(Listed().state(), v1::Rollout::ABORTED);
  EXPECT_TRUE(
      Promote(Admin(), Text("artifact: 'rocblas=2'"))->rollout_started());
  EXPECT_EQ(OfferedTwo(navi_), 1);
}

// Its report still holds the pass from the first try.
TEST_F(Rollout, ACanaryThatPassedBeforeCountsWhenItSwitchesAgain) {
  Sync(navi_[0]);
  Steer("ABORT");
  Sync(navi_[0]);
  ASSERT_OK(Promote(Admin(), Text("artifact: 'rocblas=2'")));
  Sync(navi_[0]);
  EXPECT_EQ(StageOf("gfx1030"), Stage::WIDENING);
}

TEST_F(Rollout, CanBeSkipped) {
  ASSERT_OK(Promote(Admin(), Text("artifact: 'rocblas=2' skip_rollout: true")));
  EXPECT_EQ(OfferedTwo(navi_), 8);
}

TEST_F(Rollout, ReplicasShareTheOneCanarySlot) {
  const std::array replicas = {NewReplica(), NewReplica()};
  {
    std::vector<std::jthread> threads;
    threads.reserve(navi_.size());
    for (size_t i = 0; i < navi_.size(); ++i) {
      threads.emplace_back([&, i] {
        v1::CheckInRequest request;
        *request.mutable_report() = navi_[i].report;
        EXPECT_OK(server::CheckIn(
            Authorize(*replicas[i % 2], navi_[i].credentials, Access::kCheckIn)
                .value(),
            request));
      });
    }
  }
  EXPECT_EQ(OfferedTwo(navi_), 1);
}

TEST_F(Rollout, APassOnOneReplicaWakesAHostThatWaitsOnAnother) {
  ASSERT_EQ(OfferedTwo(navi_), 1);
  const auto replica = NewReplica();
  WaitingRoom room(*replica);
  TestHost& host = navi_[1];
  const Call call =
      Authorize(*replica, host.credentials, Access::kCheckIn).value();
  v1::CheckInRequest request;
  request.set_receipt(host.last.receipt());
  request.set_offer_etag(host.last.offer_etag());
  std::optional<absl::StatusOr<v1::CheckInResponse>> reply;
  room.Enter(&host, call, host.credentials, 600, server::CheckIn(call, request),
             [&](auto answer) { reply = std::move(answer); });
  room.Review();
  ASSERT_FALSE(reply.has_value());
  EXPECT_EQ(replica->activity().waiting_hosts, 1);

  Sync(navi_[0]);
  room.Review();
  ASSERT_TRUE(reply.has_value());
  EXPECT_TRUE(reply->value().has_offer());
  EXPECT_EQ(Wanted(host), "2");
  EXPECT_EQ(replica->activity().waiting_hosts, 0);
}

TEST(Halting, NeedsMoreThanOneFailureInTenPasses) {
  v1::Rollout rollout =
      Text("artifact_id: 'a' processors { processor: 'gfx906' passed: 10 }");
  const v1::CohortTraits failed = Text(
      "verdicts { artifact_id: 'a' processor: 'gfx906' "
      "outcome: OUTCOME_TIMEOUT }");
  ASSERT_TRUE(policy::CountVerdicts("first", {}, failed, rollout));
  EXPECT_EQ(policy::StageOf(rollout.processors(0)), Stage::WIDENING);
  EXPECT_FALSE(policy::CountVerdicts("first", failed, failed, rollout));
  ASSERT_TRUE(policy::CountVerdicts("second", {}, failed, rollout));
  EXPECT_EQ(rollout.processors(0).halt_reason(), "timeout on second");
}

}  // namespace
}  // namespace gfxdepot::server
