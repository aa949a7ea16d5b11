// Cohorts, listings, retention and rollouts, on plain values.

#include <memory>
#include <string>
#include <vector>

#include "base/message.h"
#include "policy/channel/cohort.h"
#include "policy/channel/history.h"
#include "policy/channel/listing.h"
#include "policy/channel/public_view.h"
#include "policy/channel/rollout.h"
#include "policy/resolve.h"
#include "policy/test_offers.h"
#include "testing/matchers.h"
#include "testing/text_proto.h"

namespace gfxdepot::policy {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(CohortTest, TheOrderOfListsAndWhatNamesAHostDoNotCount) {
  const v1::CohortTraits one = TraitsOf(Text(R"(
      names: ['a', 'b'] labels { key: 'rack' value: '7' }
      results { artifact_id: 'x' pci_address: '0000:03:00.0' }
      trust { keys: ['k', 'l'] opt_ins { code_processor: 'gfx900' }
              opt_ins { code_processor: 'gfx1100' } })"));
  const v1::CohortTraits other = TraitsOf(Text(R"(
      names: ['b', 'a'] results { artifact_id: 'x' }
      trust { keys: ['l', 'k', 'l'] opt_ins { code_processor: 'gfx1100' }
              opt_ins { code_processor: 'gfx900' } })"));
  EXPECT_EQ(StableBytes(one), StableBytes(other));
  EXPECT_THAT(one.trust().keys(), ElementsAre("k", "l"));
}

// A cohort's id is the digest of these bytes, and catalogs store it.
TEST(CohortTest, AHostWithDefaultSettingsHasTheTraitsOfTheFirstRelease) {
  EXPECT_EQ(StableBytes(TraitsOf(Text("channel: 'c' trust {}"))),
            std::string("\x0a\x00\x12\x01\x63", 5));
}

TEST(CohortTest, AHostsOwnPinWinsAndThenTheLowestVersion) {
  const v1::Pin ten = Text("name: 'a' version: '10' label: 'x=1'");
  const v1::Pin nine = Text("name: 'a' version: '9' label: 'y=1'");
  const v1::Pin own = Text("name: 'a' version: '11' host: 'own'");
  const std::vector pins = {ten, nine, own};
  v1::CohortTraits traits;
  ApplyPins(pins, "other", {"x=1", "y=1"}, traits);
  EXPECT_EQ(traits.pinned_versions().at("a"), "9");
  ApplyPins(pins, "own", {"x=1", "y=1"}, traits);
  EXPECT_EQ(traits.pinned_versions().at("a"), "11");
  ApplyPins(pins, "other", {}, traits);
  EXPECT_TRUE(traits.pinned_versions().empty());
}

// The channel has rocblas 1 and 2, and the cohort is a gfx1030 that runs 1.
class ChannelTest : public ::testing::Test {
 protected:
  ChannelTest() {
    Add("rocblas", "1");
    Add("rocblas", "2");
    *traits_.mutable_profile() = HostWith("gfx1030");
  }

  void Add(const std::string& name, const std::string& version,
           absl::string_view targets = "gfx1030") {
    v1::Offer offer;
    const auto summary = std::make_shared<v1::ArtifactSummary>(
        Publish(offer, name, version, targets).artifact());
    listing_.artifacts[summary->id()].summary = summary;
    channel_.publications[summary->id()] = {++sequence_, absl::UnixEpoch()};
  }

  v1::Rollout& RollOutTwo() {
    const v1::Rollout rollout =
        Text("artifact_id: 'rocblas-2' name: 'rocblas' state: RUNNING");
    return channel_.rollouts["rocblas-2"] = rollout;
  }

  std::string Foreseen() const {
    const Stock stock = ChannelStock(listing_, "stable");
    return Forecast(traits_, stock, tables_).Due()->choices(0).version();
  }

  Gating Gates() const {
    const Stock stock = ChannelStock(listing_, "stable");
    return Forecast(traits_, stock, tables_).Gates();
  }

  std::vector<std::string> RetiredWithNoHosts() const {
    std::vector<std::string> ids;
    for (const auto& one : PlanRetention(listing_, {}, absl::UnixEpoch())) {
      ids.push_back(one.artifact_id);
    }
    return ids;
  }

  // The version that the public gets for the GPU, where live hosts have these.
  std::string PublicVersion(const std::string& gpu, const v1::Rollout& rollout,
                            const std::vector<std::string>& fleet) {
    std::vector<v1::Cohort> cohorts;
    for (const std::string& processor : fleet) {
      v1::Cohort& cohort = cohorts.emplace_back();
      cohort.set_live_hosts(1);
      *cohort.mutable_traits() = traits_;
      *cohort.mutable_traits()->mutable_profile() = HostWith(processor);
    }
    channel_.rollouts[rollout.artifact_id()] = rollout;
    const Stock stock = PublicStock(listing_, "stable", cohorts);
    return Resolve(HostWith(gpu), OfferOf(stock.builds, stock.rules), {})
        ->choices(0)
        .version();
  }

  const gpu::Tables& tables_ = gpu::Tables::Builtin();
  Listing listing_;
  ListedChannel& channel_ = listing_.channels["stable"];
  int64_t sequence_ = 0;
  v1::CohortTraits traits_ = Text(R"(channel: 'stable'
      installations { name: 'rocblas' artifact_id: 'rocblas-1' version: '1' })");
};

TEST_F(ChannelTest, AReferenceMustNameOneArtifact) {
  EXPECT_THAT(FindArtifact(listing_, "ROCBLAS=2"), IsOkAndHolds("rocblas-2"));
  EXPECT_THAT(FindArtifact(listing_, "rocblas"),
              StatusIs(absl::StatusCode::kInvalidArgument,
                       HasSubstr("rocblas 1 (rocblas-1), rocblas 2")));
  RemoveArtifact(listing_, "rocblas-2");
  EXPECT_THAT(FindArtifact(listing_, "rocblas"), IsOkAndHolds("rocblas-1"));
  EXPECT_EQ(Foreseen(), "1");
}

TEST_F(ChannelTest, AHostsOfferHasItsNamesAndSaysWhatIsWithheld) {
  Add("hipblaslt", "1");
  traits_.add_names("rocblas");
  (*traits_.mutable_pinned_versions())["rocblas"] = "2";
  const Stock stock = ChannelStock(listing_, "stable");
  const v1::Offer offer =
      Forecast(traits_, stock, tables_).Offer({"rocblas-2"});
  ASSERT_EQ(offer.candidates_size(), 2);
  EXPECT_EQ(offer.candidates(0).withheld_reason(),
            "the host is pinned to version 2");
  EXPECT_EQ(offer.candidates(1).withheld_reason(),
            "its rollout has not reached this host");
}

TEST_F(ChannelTest, AHaltDoesNotTakeAwayWhatAHostHas) {
  v1::ProcessorRollout& progress = *RollOutTwo().add_processors();
  progress.set_processor("gfx1030");
  progress.set_halt_reason("crash on a");
  EXPECT_EQ(Foreseen(), "1");
  traits_.mutable_installations(0)->set_artifact_id("rocblas-2");
  EXPECT_EQ(Foreseen(), "2");
}

TEST_F(ChannelTest, OnlyAHostThatWouldTakeABuildTakesATurnForIt) {
  RollOutTwo();
  EXPECT_THAT(Gates().gates.at(0).processors, ElementsAre("gfx1030"));
  traits_.mutable_trust()->add_keys("key");
  EXPECT_THAT(Gates().gates, IsEmpty());
  listing_.artifacts["rocblas-2"].record.add_signatures()->set_public_key(
      "key");
  EXPECT_EQ(Gates().gates.size(), 1);
  traits_.mutable_installations(0)->set_held(true);
  EXPECT_THAT(Gates().closed, ElementsAre("rocblas-2"));
  EXPECT_THAT(Gates().gates, IsEmpty());
}

TEST_F(ChannelTest, AHaltOnOneOfAHostsProcessorsKeepsTheBuildOffTheHost) {
  Add("rocblas", "3", "gfx906 gfx1030");
  channel_.rollouts["rocblas-3"] =
      Text("processors { processor: 'gfx906' halt_reason: 'crash' }");
  EXPECT_EQ(Foreseen(), "3");
  *traits_.mutable_profile() = HostWith("gfx906 gfx1030");
  EXPECT_EQ(Foreseen(), "2");
}

TEST(RecountTest, HaltsAtMoreThanOneFailureInTenPassesAndOpensAtAHundred) {
  v1::Rollout rollout;
  const auto count = [&](const std::string& state, int hosts) {
    for (int i = 0; i < hosts; ++i) {
      Recount({},
              Text("host: 'a' reason: 'timeout' processors: 'gfx906' state: " +
                   state),
              {}, rollout);
    }
    return PassageOf(rollout).stretches["gfx906"];
  };
  EXPECT_EQ(count("PASSED", 10).reach, Reach::kPassed);
  EXPECT_EQ(count("FAILED", 1).halt_reason, "");
  EXPECT_EQ(count("PASSED", 89).reach, Reach::kPassed);
  EXPECT_EQ(count("PASSED", 1).reach, Reach::kOpen);
  EXPECT_EQ(count("FAILED", 9).halt_reason, "");
  EXPECT_EQ(count("FAILED", 1).halt_reason, "timeout on a");
}

TEST(HistoryTest, AHostsOwnListCountsOnceAndOnlyWithinItsSilence) {
  const v1::HostReport before =
      Text(R"(installations { name: 'a' artifact_id: '1' }
      switches { name: 'a' artifact_id: '9' create_time { seconds: 101 } })");
  v1::HostReport after = before;
  const v1::HostReport more = Text(R"(
      switches { name: 'a' artifact_id: '8' create_time { seconds: 99 } }
      switches { name: 'a' artifact_id: '2' create_time { seconds: 150 } }
      switches { name: 'a' artifact_id: '3' create_time { seconds: 999 } })");
  after.MergeFrom(more);
  std::vector<std::string> steps;
  for (const v1::Switch& one :
       SwitchesBetween(before, after, absl::FromUnixSeconds(100),
                       absl::FromUnixSeconds(200))) {
    steps.push_back(absl::StrCat(one.replaced_artifact_id(), ">",
                                 one.artifact_id(), "@",
                                 one.create_time().seconds()));
  }
  EXPECT_THAT(steps, ElementsAre("1>2@150", "2>3@200", "3>1@200"));
}

TEST_F(ChannelTest, RetentionSparesWhatALiveHostHasOrWouldChoose) {
  Add("rocblas", "3");
  Add("rocblas", "4");
  channel_.settings.set_keep_builds(1);
  traits_.mutable_trust()->add_keys("key");
  listing_.artifacts["rocblas-2"].record.add_signatures()->set_public_key(
      "key");
  v1::Cohort cohort;
  *cohort.mutable_traits() = traits_;
  const auto retired = [&](int live_hosts) {
    cohort.set_live_hosts(live_hosts);
    std::vector<std::string> ids;
    for (const auto& one :
         PlanRetention(listing_, {cohort}, absl::UnixEpoch())) {
      ids.push_back(one.artifact_id);
    }
    return ids;
  };
  EXPECT_THAT(retired(1), ElementsAre("rocblas-3"));
  EXPECT_THAT(retired(0), ElementsAre("rocblas-3", "rocblas-2", "rocblas-1"));
}

TEST_F(ChannelTest, RetentionKeepsTheLatestUploadsAndTheHighestVersions) {
  for (const char* hash : {"f3a91c2", "c07be11", "b55", "1d44e0a", "0a"}) {
    Add("rocblas", hash);
  }
  channel_.settings.set_keep_builds(2);
  EXPECT_THAT(RetiredWithNoHosts(),
              ElementsAre("rocblas-b55", "rocblas-2", "rocblas-1"));
}

TEST_F(ChannelTest, RetentionKeepsTheLastUsableBuildForEachTarget) {
  Add("rocblas", "3", "gfx906");
  Add("rocblas", "4", "gfx906");
  Add("rocblas", "5", "gfx1100");
  channel_.settings.set_keep_builds(1);
  EXPECT_THAT(RetiredWithNoHosts(), ElementsAre("rocblas-3", "rocblas-1"));
  listing_.artifacts["rocblas-4"].record.add_blocks()->set_processor("gfx906");
  EXPECT_THAT(RetiredWithNoHosts(), ElementsAre("rocblas-4", "rocblas-1"));
}

TEST_F(ChannelTest, ThePublicGetsABuildWhereNoCanaryIsAwaited) {
  Add("rocblas", "3", "gfx906 gfx1030 gfx1100");
  v1::Rollout rollout = Text("artifact_id: 'rocblas-3' state: RUNNING");
  const std::vector<std::string> fleet = {"gfx906", "gfx1030"};
  EXPECT_EQ(PublicVersion("gfx1030", rollout, fleet), "2");
  EXPECT_EQ(PublicVersion("gfx1100", rollout, fleet), "");
  // No host can run it, so none will ever try.
  EXPECT_EQ(PublicVersion("gfx1030", rollout, {"gfx942"}), "3");

  *rollout.add_processors() = Text("processor: 'gfx906' passed_canary: true");
  EXPECT_EQ(PublicVersion("gfx906", rollout, fleet), "3");
  EXPECT_EQ(PublicVersion("gfx1100", rollout, fleet), "3");
  EXPECT_EQ(PublicVersion("gfx1030", rollout, fleet), "2");
  EXPECT_EQ(PublicVersion("gfx1031", rollout, fleet), "2");

  *rollout.add_processors() = Text("processor: 'gfx1030' passed_canary: true");
  EXPECT_EQ(PublicVersion("gfx1030", rollout, fleet), "3");
  rollout.mutable_processors(1)->set_halt_reason("crash on a");
  EXPECT_EQ(PublicVersion("gfx1030", rollout, fleet), "2");
  rollout.set_paused(true);
  EXPECT_EQ(PublicVersion("gfx906", rollout, fleet), "");
}

}  // namespace
}  // namespace gfxdepot::policy
