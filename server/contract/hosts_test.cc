#include "absl/strings/str_cat.h"
#include "policy/channel/listing.h"
#include "server/access/access_handlers.h"
#include "server/contract/deployment.h"
#include "server/fleet/check_in.h"
#include "server/fleet/fleet_handlers.h"
#include "server/fleet/reports.h"
#include "server/publish/publish_handlers.h"
#include "testing/text_proto.h"

namespace gfxdepot::server {
namespace {

using ::absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <typename Type>
Type Message(const std::string& text) {
  return Text(text);
}

class Fleet : public Deployment {
 protected:
  v1::CoverageReport Coverage() {
    return GetCoverage(Admin(), Text("names_per_gap: 10")).value();
  }
};

TEST_F(Fleet, CoverageCountsProvenFailedAndUnservedHosts) {
  Upload("1", {"gfx1030"});
  TestHost good = NewHost("good", "gfx1030");
  TestHost bad = NewHost("bad", "gfx1030");
  NewHost("unserved", "gfx1201");
  Sync(good);
  Sync(bad, v1::OUTCOME_CRASH);
  const v1::CoverageReport report = Coverage();
  EXPECT_EQ(report.hosts(), 3);
  const auto row =
      std::ranges::find(report.rows(), "gfx1030", &v1::CoverageRow::processor);
  EXPECT_EQ(row->cells(0).hosts(), 2);
  EXPECT_EQ(row->cells(0).proven_hosts(), 1);
  EXPECT_EQ(row->cells(0).failed_hosts(), 1);
  EXPECT_THAT(report.DebugString(), HasSubstr("host_names: \"unserved\""));
  EXPECT_EQ(GetBuildTargets(Admin(), {})->cmake_list(), "gfx1030;gfx1201");
  EXPECT_THAT(GetCoverage(Admin(), Text("channel: 'stabel'")),
              StatusIs(StatusCode::kNotFound));
}

TEST_F(Fleet, ASilentHostStopsCountingUntilItIsBack) {
  TestHost host = NewHost("laptop", "gfx1030");
  ASSERT_OK(RecordLiveness(*backend_));
  now_ += settings_.live_window + absl::Seconds(1);
  ASSERT_OK(RecordLiveness(*backend_));
  EXPECT_EQ(Coverage().hosts(), 0);
  EXPECT_EQ(HostNames("silent_for_seconds: 3600"), "laptop");
  ASSERT_OK(CheckIn(host));
  EXPECT_EQ(Coverage().hosts(), 1);
  EXPECT_EQ(HostNames("seen_within_seconds: 60"), "laptop");
}

TEST_F(Fleet, TakingCoverageAwayNeedsForce) {
  Upload("1", {"gfx906", "gfx1030"});
  Upload("2", {"gfx1030"});
  TestHost host = NewHost("mi50", "gfx906");
  const auto refused = Withdraw(Admin(), Text("artifact: 'rocblas=1'")).value();
  EXPECT_TRUE(refused.needs_force());
  EXPECT_FALSE(refused.applied());
  EXPECT_EQ(refused.impacts(0).impact().effects(0).kind(),
            v1::Effect::LOSES_COVERAGE);
  EXPECT_FALSE(
      DeleteArtifact(Admin(), Text("artifact: 'rocblas=1' options { "
                                   "force: true validate_only: true }"))
          ->applied());
  EXPECT_EQ(Wanted(host), "1");
  EXPECT_EQ(ListAuditEvents(Admin(), {})->events(0).action(), "enroll");

  ASSERT_OK(
      Withdraw(Admin(), Text("artifact: 'rocblas=1' options { force: true }")));
  EXPECT_EQ(Wanted(host), "");
  const v1::AuditEvent event = ListAuditEvents(Admin(), {})->events(0);
  EXPECT_EQ(event.actor(), "admin");
  EXPECT_EQ(event.detail(), "from stable (forced)");
}

TEST_F(Fleet, HostsLeaveABlockedArtifactAtOnce) {
  Upload("1", {"gfx906", "gfx1030"});
  Upload("2", {"gfx906", "gfx1030"});
  TestHost vega = NewHost("vega", "gfx906");
  TestHost navi = NewHost("navi", "gfx1030");
  Sync(vega);
  ASSERT_OK(SetBlock(Admin(), Text("artifact: 'rocblas=2' block { processor: "
                                   "'gfx906' reason: 'NaNs after an hour' }")));
  EXPECT_EQ(Wanted(vega), "1");
  EXPECT_EQ(Wanted(navi), "2");
  EXPECT_THAT(GetHost(Admin(), Text("name: 'vega'"))->DebugString(),
              HasSubstr("NaNs after an hour"));
  ASSERT_OK(SetBlock(Admin(), Text("artifact: 'rocblas=2' remove: true "
                                   "block { processor: 'gfx906' }")));
  EXPECT_EQ(Wanted(vega), "2");
}

TEST_F(Fleet, AHostsPinWinsOverItsLabels) {
  for (const char* version : {"1", "2", "3"}) Upload(version, {"gfx1030"});
  TestHost first = NewHost("first", "gfx1030", "lab");
  TestHost second = NewHost("second", "gfx1030", "lab");
  TestHost other = NewHost("other", "gfx1030", "prod");
  const auto pinned = SetPin(
      Admin(), Text("pin { name: 'rocblas' version: '1' label: 'group=lab' }"));
  EXPECT_EQ(pinned->impacts(0).impact().effects(0).hosts(), 2);
  ASSERT_OK(SetPin(
      Admin(), Text("pin { name: 'rocblas' version: '2' host: 'second' }")));
  TestHost later = NewHost("later", "gfx1030", "lab");
  EXPECT_THAT(std::vector({Wanted(first), Wanted(second), Wanted(other),
                           Wanted(later)}),
              ElementsAre("1", "2", "3", "1"));
  EXPECT_EQ(ListPins(Admin(), {})->pins_size(), 2);
  ASSERT_OK(
      SetPin(Admin(), Text("pin { name: 'rocblas' label: 'group=lab' }")));
  EXPECT_EQ(Wanted(first), "3");
  EXPECT_EQ(Coverage().hosts(), 4);
}

TEST_F(Fleet, APinIsCheckedLikeAnyChange) {
  Upload("1", {"gfx906"});
  Upload("2", {"gfx1030"});
  TestHost host = NewHost("navi", "gfx1030");
  const auto pin = [&](const std::string& rest) {
    return SetPin(Admin(), Text("pin { name: 'rocblas' " + rest + " }"));
  };
  EXPECT_TRUE(pin("version: '1' host: 'navi'")->needs_force());
  EXPECT_EQ(Wanted(host), "2");
  EXPECT_THAT(pin("version: '9' host: 'navi'"),
              StatusIs(StatusCode::kNotFound));
  EXPECT_THAT(pin("version: '2' host: 'nvai'"),
              StatusIs(StatusCode::kNotFound));
  EXPECT_THAT(pin("version: '2'"), StatusIs(StatusCode::kInvalidArgument));
}

TEST_F(Fleet, AReceiptIsNotTakenAtItsWordAfterAPin) {
  Upload("1", {"gfx1030"});
  Upload("2", {"gfx1030"});
  const TestHost host = NewHost("navi", "gfx1030");
  v1::CheckInRequest request;
  request.set_receipt(host.last.receipt());
  request.set_offer_etag(host.last.offer_etag());
  const auto as_host = [&] {
    return Authorize(*backend_, host.credentials, Access::kCheckIn).value();
  };
  EXPECT_TRUE(CheckInFromMemory(as_host(), request).has_value());
  ASSERT_OK(SetPin(Admin(),
                   Text("pin { name: 'rocblas' version: '1' host: 'navi' }")));
  EXPECT_TRUE(server::CheckIn(as_host(), request)->has_offer());
  request.set_receipt("made up");
  EXPECT_TRUE(server::CheckIn(as_host(), request)->report_needed());
}

TEST_F(Fleet, HostsAreFilteredAndPagedInByteOrder) {
  Upload("1", {"gfx1030"});
  TestHost proven = NewHost("a.2", "gfx1030", "x'; DROP TABLE hosts; --");
  Sync(proven);
  NewHost("B", "gfx90a:xnack-", "lab");
  NewHost("a-3", "gfx1030", "lab");
  NewHost("a1", "gfx906");
  EXPECT_EQ(HostNames(""), "B a-3 a.2 a1");
  EXPECT_EQ(HostNames("processor: 'gfx90a'"), "B");
  EXPECT_EQ(HostNames("labels: 'group=lab' processor: 'gfx1030'"), "a-3");
  EXPECT_EQ(HostNames(R"(labels: "group=x'; DROP TABLE hosts; --")"), "a.2");
  EXPECT_EQ(HostNames("state: PROVEN"), "a.2");
  EXPECT_EQ(HostNames("channel: 'nightly'"), "");

  const std::string next = absl::StrCat(
      "page_token: '",
      ListHosts(Admin(), Text("page_size: 3"))->next_page_token(), "'");
  EXPECT_EQ(HostNames(next), "a1");
  EXPECT_THAT(ListHosts(Admin(), Text(next + " state: PROVEN")),
              StatusIs(StatusCode::kInvalidArgument));
}

TEST_F(Fleet, AForgottenHostLosesItsCredentialAndFreesItsName) {
  TestHost host = NewHost("old", "gfx1030");
  ASSERT_OK(ForgetHost(Admin(), Text("name: 'old'")));
  EXPECT_THAT(CheckIn(host), StatusIs(StatusCode::kUnauthenticated));
  EXPECT_EQ(Coverage().hosts(), 0);
  NewHost("old", "gfx906");
  EXPECT_EQ(HostNames("processor: 'gfx906'"), "old");
}

TEST_F(Fleet, HistoryKeepsTheLatestResults) {
  TestHost host = NewHost("busy", "gfx1030");
  for (int i = 0; i < 205; ++i) {
    host.report.add_results()->set_evidence(absl::StrCat(i));
    if (i % 41 == 40) ASSERT_OK(CheckIn(host));
  }
  const auto history = GetHost(Admin(), Text("name: 'busy'"))->history();
  ASSERT_EQ(history.size(), 200);
  EXPECT_EQ(history[0].evidence(), "204");
}

TEST_F(Fleet, ABadReportIsRefusedAndTheLastOneStands) {
  TestHost host = NewHost("navi", "gfx1030");
  TestHost garbled = host;
  garbled.report.mutable_profile()->mutable_devices(0)->set_target("radeon");
  EXPECT_THAT(CheckIn(garbled), StatusIs(StatusCode::kInvalidArgument));
  host.report.set_agent_version(std::string(kMaxHostReportSize, 'x'));
  EXPECT_THAT(CheckIn(host),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("1048576")));
  EXPECT_EQ(HostNames("processor: 'gfx1030'"), "navi");
}

TEST_F(Fleet, ArtifactsAreFoundByIdPrefixOrVersion) {
  const std::string id = Upload("1", {"gfx906"});
  const auto find = [&](const std::string& reference) {
    return GetArtifact(Admin(), Text("artifact: '" + reference + "'"));
  };
  EXPECT_EQ(find("rocblas")->summary().id(), id);
  Upload("2", {"gfx1030"}, "nightly");
  EXPECT_EQ(find(id.substr(0, 6))->summary().id(), id);
  EXPECT_THAT(find("rocblas=2")->channels(), ElementsAre("nightly"));
  EXPECT_THAT(find("rocblas"),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr(ShortId(id))));
  EXPECT_THAT(find(""), StatusIs(StatusCode::kNotFound));

  auto page = ListArtifacts(Admin(), Text("page_size: 1")).value();
  EXPECT_EQ(page.artifacts(0).summary().version(), "2");
  page = ListArtifacts(Admin(),
                       Text("page_token: '" + page.next_page_token() + "'"))
             .value();
  EXPECT_EQ(page.artifacts(0).summary().version(), "1");
  EXPECT_EQ(page.next_page_token(), "");
}

TEST_F(Fleet, AnOptInServesADeviceAndAnUnsafeOneIsRefused) {
  Upload("1", {"gfx1200"});
  TestHost host = NewHost("rdna4", "gfx1201");
  ASSERT_EQ(Wanted(host), "");
  ASSERT_OK(
      UpdateRules(Admin(), Text("add { opt_ins { code_processor: "
                                "'gfx1200' device_processor: 'gfx1201' } }")));
  EXPECT_EQ(Wanted(host), "1");
  EXPECT_THAT(
      UpdateRules(Admin(), Text("add { opt_ins { code_processor: "
                                "'gfx906' device_processor: 'gfx1201' } }")),
      StatusIs(StatusCode::kInvalidArgument));
  EXPECT_EQ(GetRules(Admin(), {})->opt_ins_size(), 1);
}

TEST_F(Fleet, AHostsOwnOptInCountsAndWithKeysTheServersDoesNot) {
  Upload("1", {"gfx1200"});
  TestHost host = NewHost("rdna4", "gfx1201");
  const std::string opt_in =
      "opt_ins { code_processor: 'gfx1200' device_processor: 'gfx1201' }";
  *host.report.mutable_trust() = Message<v1::Trust>(opt_in);
  EXPECT_EQ(Wanted(host), "1");
  EXPECT_EQ(Coverage().gap_hosts(), 0);
  ASSERT_OK(UpdateRules(Admin(), Text("add { " + opt_in + " }")));
  host.report.clear_trust();
  host.report.mutable_trust()->add_keys(std::string(32, 'k'));
  EXPECT_EQ(Wanted(host), "");
  EXPECT_EQ(Coverage().gap_hosts(), 1);
}

TEST_F(Fleet, WhatAHostTrustsIsBounded) {
  const TestHost host = NewHost("navi", "gfx1030");
  std::string many;
  for (int i = 0; i <= 1000; ++i) {
    many += "keys: '" + std::string(32, 'k') + "' ";
  }
  for (const std::string& trust :
       {many, std::string("keys: 'short'"), std::string("opt_ins {}")}) {
    TestHost garbled = host;
    *garbled.report.mutable_trust() = Message<v1::Trust>(trust);
    EXPECT_THAT(CheckIn(garbled), StatusIs(StatusCode::kInvalidArgument));
  }
}

TEST_F(Fleet, RetentionKeepsWhatIsNewPinnedOrNeeded) {
  Upload("1", {"gfx906"});
  for (const char* version : {"2", "3", "4", "10"}) {
    Upload(version, {"gfx1030"});
  }
  ASSERT_OK(Promote(Admin(), Text("artifact: 'rocblas=4' channel: 'lts'")));
  NewHost("vega", "gfx906");
  ASSERT_OK(SetPin(Admin(),
                   Text("pin { name: 'rocblas' version: '2' label: 'a=b' }")));
  ASSERT_OK(UpdateChannel(
      Admin(), Text("channel { keep_builds: 1 keep_seconds: 60 } update_mask "
                    "{ paths: 'keep_builds' paths: 'keep_seconds' }")));
  const auto retired = [&] {
    const Call call = Admin();
    const v1::Cohort vega = Text(
        "live_hosts: 1 traits { channel: 'stable' profile { devices { target: "
        "'gfx906' } } }");
    std::vector<std::string> versions;
    for (const auto& step :
         policy::PlanRetention(call.listing(), {vega}, now_)) {
      versions.push_back(
          call.listing().artifacts.at(step.artifact_id).summary->version() +
          (step.deleted ? " deleted" : " withdrawn"));
    }
    return versions;
  };
  EXPECT_THAT(retired(), ElementsAre());
  now_ += absl::Minutes(1);
  EXPECT_THAT(retired(), ElementsAre("4 withdrawn", "3 deleted"));
}

}  // namespace
}  // namespace gfxdepot::server
