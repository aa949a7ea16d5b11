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

  v1::Rollout Listed() {
    const auto all = AllRollouts(Admin(), "").value();
    return *std::ranges::find(all, "2", &v1::Rollout::version);
  }

  Stage Progress(const std::string& processor) {
    return policy::ProgressOf(Listed(), processor);
  }

  Stage::Stage StageOf(const std::string& processor) {
    return Progress(processor).stage();
  }

  void Soak(absl::Duration time) {
    ASSERT_OK(UpdateChannel(
        Admin(), Text(absl::StrCat("update_mask { paths: 'soak_seconds' } "
                                   "channel { soak_seconds: ",
                                   absl::ToInt64Seconds(time), " }"))));
  }

  void Steer(const std::string& action, const std::string& version = "2") {
    EXPECT_TRUE(SteerRollout(Admin(), Text("artifact: 'rocblas=" + version +
                                           "' action: " + action))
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
  EXPECT_EQ(Progress("gfx906").waiting_hosts(), 1);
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
  Pass(settings_.turn_timeout - absl::Seconds(1));
  EXPECT_EQ(Wanted(navi_[1]), "1");
  Pass(absl::Seconds(1));
  EXPECT_EQ(HostNames("rollout: 'rocblas=2' count: SILENT"), "host0");
  ASSERT_OK(CheckIn(navi_[0], Text("wait_seconds: 60")));
  EXPECT_EQ(navi_[0].Choice().version(), "1");
  EXPECT_EQ(Wanted(navi_[1]), "2");
  EXPECT_EQ(OfferedTwo(navi_), 1);
  EXPECT_EQ(StageOf("gfx1030"), Stage::CANARY);
}

TEST_F(Rollout, AHostsOwnTroubleNeitherPassesNorHalts) {
  Sync(navi_[0], v1::OUTCOME_BUSY);
  EXPECT_EQ(StageOf("gfx1030"), Stage::CANARY);
  EXPECT_EQ(Wanted(navi_[1]), "2");
  EXPECT_EQ(OfferedTwo(navi_), 1);
}

TEST_F(Rollout, AHostWithNothingGetsWhatHasPassedOnItsProcessor) {
  TestHost newcomer = NewHost("newcomer", "gfx1030");
  EXPECT_EQ(Wanted(newcomer), "1");
  Sync(navi_[0]);
  ASSERT_EQ(OfferedTwo(navi_), 2);
  EXPECT_EQ(Wanted(newcomer), "2");
  vega_[0].Wipe();
  EXPECT_EQ(Wanted(vega_[0]), "1");
  Steer("PAUSE");
  EXPECT_EQ(Wanted(newcomer), "1");
}

TEST_F(Rollout, WithNoOtherBuildOneNewHostIsTheCanary) {
  Upload("3", {"gfx1030", "gfx1100"});
  TestHost first = NewHost("first", "gfx1100");
  TestHost second = NewHost("second", "gfx1100");
  EXPECT_EQ(Wanted(first), "3");
  EXPECT_EQ(Wanted(second), "");
  Sync(first);
  EXPECT_EQ(Wanted(second), "3");
}

TEST_F(Rollout, ASyncThatEndsTakesNoTurnAndKeepsNone) {
  Leave(navi_[0]);
  ASSERT_EQ(Wanted(navi_[1]), "2");
  Leave(navi_[1]);
  EXPECT_EQ(Progress("gfx1030").trying_size(), 0);
  // An agent stands back for a while, and a person need not.
  ASSERT_OK(CheckIn(navi_[1], Text("round_ended: true wait_seconds: 60")));
  EXPECT_EQ(navi_[1].Choice().version(), "1");
  EXPECT_EQ(Wanted(navi_[1]), "2");
}

TEST_F(Rollout, ThreeSilencesHaltButNoHostThatKeepsCheckingIn) {
  for (int i = 0; i < 3; ++i) {
    ASSERT_EQ(Wanted(navi_[i]), "2");
    ASSERT_EQ(Wanted(vega_[0]), "2");
    ASSERT_EQ(StageOf("gfx1030"), Stage::CANARY);
    Pass(settings_.turn_timeout - absl::Minutes(5));
    ASSERT_OK(CheckIn(vega_[0]));
    Pass(absl::Minutes(5));
  }
  EXPECT_EQ(Progress("gfx1030").halt_reason(),
            "3 turns ended in silence, the last on host2");
  EXPECT_EQ(StageOf("gfx906"), Stage::CANARY);
  Steer("RESUME");
  EXPECT_EQ(Progress("gfx1030").silences(), 0);
}

TEST_F(Rollout, ABrokenHostBlamesNoBuildAndTakesNoTurn) {
  Sync(vega_[0], v1::OUTCOME_WRONG_RESULT, v1::SUBJECT_OWN_KERNELS);
  EXPECT_EQ(Wanted(vega_[0]), "1");
  EXPECT_EQ(Progress("gfx906").failed(), 0);
  Sync(vega_[1]);
  EXPECT_EQ(StageOf("gfx906"), Stage::COMPLETE);
}

TEST_F(Rollout, HostsThatDoNotValidateWaitForACanaryOnlyIfThereIsOne) {
  for (TestHost* host : {&navi_[0], &vega_[0], &vega_[1]}) {
    host->report.set_skips_validation(true);
    Leave(*host);
  }
  Pass({});
  EXPECT_EQ(Wanted(navi_[0]), "1");
  for (TestHost& host : vega_) Sync(host);
  EXPECT_EQ(HostNames("rollout: 'rocblas=2' count: UNPROVEN"), "host8 host9");
  EXPECT_EQ(StageOf("gfx906"), Stage::COMPLETE);
  TestHost newcomer = NewHost("newcomer", "gfx906");
  EXPECT_EQ(Wanted(newcomer), "1");
  Sync(navi_[1]);
  // Each kind has its own turn.
  EXPECT_EQ(Wanted(navi_[0]), "2");
  EXPECT_EQ(Wanted(navi_[2]), "2");
}

TEST_F(Rollout, AStageWidensOnlyAfterItsSoak) {
  Soak(absl::Hours(2));
  Sync(navi_[0]);
  Sync(vega_[0]);
  Pass(absl::Hours(2) - absl::Seconds(1));
  EXPECT_EQ(StageOf("gfx1030"), Stage::SOAKING);
  EXPECT_EQ(OfferedTwo(navi_), 1);
  Pass(absl::Seconds(1));
  EXPECT_EQ(OfferedTwo(navi_), 2);
  // Nothing has been heard of this canary since it switched.
  EXPECT_EQ(Wanted(vega_[1]), "1");
  Pass(absl::Hours(2) + settings_.turn_timeout);
  EXPECT_EQ(HostNames("rollout: 'rocblas=2' processor: 'gfx906' count: SILENT"),
            "host8");
  EXPECT_EQ(Progress("gfx906").passed(), 0);
}

TEST_F(Rollout, ARollbackIsAFailure) {
  Soak(absl::Hours(2));
  Sync(navi_[0]);
  ASSERT_TRUE(navi_[0].RollBack());
  Leave(navi_[0]);
  EXPECT_EQ(Progress("gfx1030").halt_reason(), "a rollback on host0");
  EXPECT_EQ(Progress("gfx1030").soaking_hosts(), 0);
}

// The keeper has not run in between.
TEST_F(Rollout, AFailureAfterTheEndHaltsNothing) {
  for (TestHost& host : vega_) Sync(host);
  TestHost late = NewHost("late", "gfx906");
  Sync(late, v1::OUTCOME_CRASH);
  EXPECT_EQ(StageOf("gfx906"), Stage::COMPLETE);
  EXPECT_EQ(Progress("gfx906").failed(), 1);
}

TEST_F(Rollout, GoesOnUnderAPausedSuccessorAndEndsUnderOneThatArrives) {
  Sync(navi_[0]);
  Sync(vega_[0], v1::OUTCOME_CRASH);
  Upload("3", {"gfx1030", "gfx906"});
  Steer("PAUSE", "3");
  EXPECT_EQ(Wanted(navi_[1]), "2");
  Leave(navi_[1]);
  Steer("RESUME", "3");
  for (TestHost& host : navi_) Sync(host);
  EXPECT_EQ(StageOf("gfx906"), Stage::HALTED);
  for (TestHost& host : vega_) Sync(host);
  Pass({});
  Restart();
  EXPECT_EQ(Listed().state(), v1::Rollout::SUPERSEDED);
  EXPECT_EQ(StageOf("gfx906"), Stage::SUPERSEDED);
  Steer("ABORT", "3");
  EXPECT_EQ(Wanted(navi_[1]), "2");
  EXPECT_EQ(Wanted(vega_[1]), "1");
}

TEST_F(Rollout, ABlockShowsWithItsReasonAndAnUnblockBringsACanary) {
  const auto block = [&](const std::string& processor,
                         const std::string& more) {
    ASSERT_OK(
        SetBlock(Admin(), Text("artifact: 'rocblas=2' block { reason: 'slow' "
                               "processor: '" +
                               processor + "' } " + more)));
  };
  block("gfx906", "");
  for (TestHost& host : navi_) Sync(host);
  Pass({});
  EXPECT_EQ(Listed().state(), v1::Rollout::COMPLETE);
  EXPECT_EQ(Progress("gfx906").block_reason(), "slow");
  block("gfx1030", "");
  EXPECT_EQ(Listed().state(), v1::Rollout::BLOCKED);
  block("gfx906", "remove: true");
  EXPECT_EQ(OfferedTwo(vega_), 1);
  EXPECT_EQ(Listed().state(), v1::Rollout::RUNNING);
}

TEST_F(Rollout, NoneStartsForABuildThatNoHostCouldRun) {
  Upload("3", {"gfx1100"});
  EXPECT_EQ(AllRollouts(Admin(), "")->size(), 1);
}

TEST_F(Rollout, APublisherStopsWhatIsInItsScopeAndStartsNothing) {
  const auto publisher = [&](const std::string& limits) {
    const auto made =
        CreateToken(Admin(), Text("token { role: ROLE_PUBLISHER name: 't" +
                                  RandomHex(4) + "' " + limits + " }"));
    return Authorize(*backend_, {Digest::Of(made->secret()), ""},
                     Access::kPublish)
        .value();
  };
  const auto steer = [](const Call& call, const std::string& action) {
    return ReasonOf(
        SteerRollout(call, Text("artifact: 'rocblas=2' action: " + action))
            .status());
  };
  const auto block = [](const Call& call, const std::string& more = "") {
    return SetBlock(call, Text("artifact: 'rocblas=2' block { processor: "
                               "'gfx906' reason: 'x' } " +
                               more))
        .status();
  };
  const Call own = publisher("channels: 'stable' libraries: 'rocblas'");
  for (const char* limits : {"channels: 'nightly'", "libraries: 'rocfft'"}) {
    EXPECT_EQ(steer(publisher(limits), "PAUSE"), "OUT_OF_SCOPE");
    EXPECT_EQ(ReasonOf(block(publisher(limits))), "OUT_OF_SCOPE");
  }
  steer(own, "PAUSE");
  EXPECT_EQ(Listed().state(), v1::Rollout::PAUSED);
  EXPECT_EQ(steer(own, "RESUME"), "WRONG_ROLE");
  EXPECT_OK(block(own));
  EXPECT_EQ(ReasonOf(block(own, "remove: true")), "WRONG_ROLE");
  ASSERT_OK(Promote(Admin(), Text("artifact: 'rocblas=2' channel: 'lts'")));
  EXPECT_EQ(ReasonOf(block(own)), "OUT_OF_SCOPE");
  steer(own, "ABORT");
  EXPECT_EQ(Listed().state(), v1::Rollout::ABORTED);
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
  request.set_wait_seconds(600);
  room.Enter(&host, call, host.credentials, request,
             server::CheckIn(call, request),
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

}  // namespace
}  // namespace gfxdepot::server
