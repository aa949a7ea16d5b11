// The decisions about a root: rounds, rollbacks, variables and reports.

#include "agent/round/plan.h"

#include <map>
#include <string>

#include "agent/host/validate.h"
#include "agent/root/environment.h"
#include "agent/root/state.h"
#include "agent/round/host_report.h"
#include "agent/round/session.h"
#include "policy/test_offers.h"
#include "testing/matchers.h"

namespace gfxdepot::agent {
namespace {

using ::absl::StatusCode;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

using Summary = std::map<std::string, std::string>;

constexpr char kOverride[] = "HSA_OVERRIDE_GFX_VERSION";

// By name, "VERSION CUT" of what is current.
Summary Current(const v1::AgentState& state) {
  Summary summary;
  for (const v1::Install& install : CurrentInstalls(state)) {
    std::string& line = summary[install.choice().name()];
    line = install.artifact().version();
    for (const std::string& processor : install.tree().cut_processors()) {
      line += " " + processor;
    }
  }
  return summary;
}

class PlanTest : public ::testing::Test {
 protected:
  v1::Candidate& Publish(const std::string& name, const std::string& version,
                         const std::string& targets) {
    return policy::Publish(offer_, name, version, targets);
  }

  Summary Round(policy::RootFacts root = {}) {
    root.profile = host_;
    plan_ = PlanRound(state_, root, policy::ShortlistOf(offer_), {}).value();
    Switch(plan_, state_);
    return Current(state_);
  }

  void Fail(const std::string& id, const std::string& processor) {
    v1::ValidationResult& failure = *state_.add_failures();
    failure.set_artifact_id(id);
    failure.set_processor(processor);
  }

  Variables Environment() const {
    return EnvironmentOf(CurrentInstalls(state_).at(0));
  }

  v1::Profile host_ = policy::HostWith("gfx1103");
  v1::Offer offer_;
  v1::AgentState state_;
  Plan plan_;
};

TEST_F(PlanTest, ANewLibraryThatNeedsAnOverrideCutsTheOthersAnew) {
  Publish("hipblaslt", "1", "gfx1102 gfx1103");
  EXPECT_EQ(Round(), (Summary{{"hipblaslt", "1 gfx1103"}}));
  Publish("rocblas", "1", "gfx1102");
  EXPECT_EQ(Round({.names = {"rocblas"}}),
            (Summary{{"hipblaslt", "1 gfx1102"}, {"rocblas", "1 gfx1102"}}));
  EXPECT_THAT(Environment(), ElementsAre(Pair(kOverride, "11.0.2")));
}

TEST_F(PlanTest, ANewcomerThatWouldStrandAnInstalledLibraryIsLeftOut) {
  // This HIP has one override for all GPUs.
  host_ = policy::HostWith("gfx906 gfx1031 gfx1031", "6.1");
  Publish("old", "1", "gfx906");
  Round();
  Publish("new", "1", "gfx1030");
  EXPECT_EQ(Round(), (Summary{{"old", "1 gfx906"}}));
  EXPECT_THAT(policy::WhyNothing(plan_.unserved["new"]),
              ElementsAre(HasSubstr("old would not")));
}

TEST_F(PlanTest, ARuleThatThisReleaseRefusesIsPassedOverAndTheOthersHold) {
  host_ = policy::HostWith("gfx1200");
  v1::GpuRules rules;
  for (const char* code : {"gfx906", "gfx1201"}) {
    v1::SubstitutionOptIn& opt_in = *rules.add_opt_ins();
    opt_in.set_device_processor("gfx1200");
    opt_in.set_code_processor(code);
  }
  Publish("a", "1", "gfx1201");
  Publish("a", "2", "gfx906");
  ASSERT_OK_AND_ASSIGN(plan_, PlanRound(state_, {.profile = host_},
                                        policy::ShortlistOf(offer_), rules));
  Switch(plan_, state_);
  EXPECT_EQ(Current(state_), (Summary{{"a", "1 gfx1201"}}));
}

TEST_F(PlanTest, OnlyTheNamesAskedForAreUpdated) {
  Publish("a", "1", "gfx1103");
  Publish("b", "1", "gfx1103");
  Round();
  Publish("a", "2", "gfx1103");
  Publish("b", "2", "gfx1103");
  EXPECT_EQ(Round({.names = {"b"}}),
            (Summary{{"a", "1 gfx1103"}, {"b", "2 gfx1103"}}));
}

TEST_F(PlanTest, WhatIsInstalledOutlivesItsOfferAndItsGpu) {
  Publish("a", "1", "gfx1103");
  const Summary installed = Round();
  offer_.Clear();
  EXPECT_EQ(Round(), installed);
  host_.clear_devices();
  EXPECT_EQ(Round(), installed);
}

TEST_F(PlanTest, ABlockTakesALibraryOutOfServiceThoughItIsHeld) {
  v1::Candidate& candidate = Publish("a", "1", "gfx1103");
  Round();
  candidate.add_blocks()->set_processor("gfx1103");
  MutableSlot(state_, "a").set_held(true);
  EXPECT_THAT(Round(), IsEmpty());
  EXPECT_FALSE(SlotOf(state_, "a").held());
}

TEST_F(PlanTest, ABuildThatFailedOnOneGpuServesTheOtherOnlyIfNothingIsLost) {
  host_ = policy::HostWith("gfx1030 gfx906");
  Publish("a", "1", "gfx1030 gfx906");
  Round();
  offer_.Clear();
  Publish("a", "2", "gfx1030 gfx906");
  Fail("a-2", "gfx906");
  EXPECT_EQ(Round(), (Summary{{"a", "1 gfx906 gfx1030"}}));
  state_.clear_slots();
  EXPECT_EQ(Round(), (Summary{{"a", "2 gfx1030"}}));
  EXPECT_THAT(Environment(), ElementsAre(Pair("ROCR_VISIBLE_DEVICES", "0")));
}

TEST_F(PlanTest, UnprovenTakesABuildForAnotherRuntimeOnlyAsALastResort) {
  Publish("a", "1", "gfx1103");
  Publish("a", "2", "gfx1103")
      .mutable_artifact()
      ->mutable_needs()
      ->set_hip_major(7);
  Publish("b", "2", "gfx1103")
      .mutable_artifact()
      ->mutable_needs()
      ->set_hip_major(7);
  EXPECT_EQ(Round(), (Summary{{"a", "1 gfx1103"}}));
  EXPECT_EQ(Round({.skips_validation = true}),
            (Summary{{"a", "1 gfx1103"}, {"b", "2 gfx1103"}}));
  EXPECT_THAT(plan_.resolution.notes(), Contains(HasSubstr("built for HIP 7")));
}

TEST_F(PlanTest, ARollbackHoldsUntilReleasedAndCanBeRepeated) {
  Publish("a", "1", "gfx1103");
  Round();
  EXPECT_THAT(RolledBack(state_, {}),
              StatusIs(StatusCode::kFailedPrecondition));
  EXPECT_THAT(RolledBack(state_, {"b"}), StatusIs(StatusCode::kNotFound));
  Publish("a", "2", "gfx1103");
  Round();
  ASSERT_OK_AND_ASSIGN(state_, RolledBack(state_, {}));
  ASSERT_OK_AND_ASSIGN(state_, RolledBack(state_, {}));
  EXPECT_EQ(Round(), (Summary{{"a", "1 gfx1103"}}));
  ASSERT_OK_AND_ASSIGN(state_, Released(state_, {}));
  EXPECT_EQ(Round(), (Summary{{"a", "2 gfx1103"}}));
}

TEST_F(PlanTest, ARollbackThatChangesTheEnvironmentTakesTheOthersAlong) {
  Publish("hipblaslt", "1", "gfx1102 gfx1103");
  Round();
  Publish("rocblas", "1", "gfx1102");
  Round();
  ASSERT_OK_AND_ASSIGN(state_, RolledBack(state_, {"hipblaslt"}));
  EXPECT_EQ(Round(), (Summary{{"hipblaslt", "1 gfx1103"}}));
  EXPECT_THAT(Environment(), IsEmpty());
}

TEST_F(PlanTest, AStateSurvivesItsFileButMayNotLeadOutOfTheRoot) {
  Publish("a", "1:2.0", "gfx1102");
  Round();
  state_.set_format_version(kStateFormat);
  ASSERT_OK_AND_ASSIGN(const auto read, ParseState(AsJson(state_)));
  EXPECT_TRUE(Equal(read, state_));
  state_.add_trees()->set_folder("../x-0123456789ab");
  for (const std::string& text :
       {AsJson(state_), std::string("{}"), std::string("{\"format_ver")}) {
    EXPECT_EQ(ReasonOf(ParseState(text).status()), "DAMAGED_STATE") << text;
  }
  EXPECT_EQ(
      ReasonOf(ParseState(R"({"format_version": 2, "slots": 7})").status()),
      "NEWER_FORMAT");
}

TEST(VariablesTest, AStaleOverrideGoesAndTheCallersLibraryPathComesLast) {
  EXPECT_EQ(ChangesFor({{kLibraryPath, "/a"}},
                       {{kLibraryPath, "/b"},
                        {"HSA_OVERRIDE_GFX_VERSION_2", "9.0.0"}}),
            (EnvironmentChanges{{kLibraryPath, "/a:/b"},
                                {"HSA_OVERRIDE_GFX_VERSION_2", std::nullopt}}));
}

TEST(VariablesTest, ASchedulersChoiceOfDevicesIsNotWidened) {
  EXPECT_THAT(WithinVisibleDevices({{"ROCR_VISIBLE_DEVICES", "0,2,3"}},
                                   {{"ROCR_VISIBLE_DEVICES", "1,3"}}),
              ElementsAre(Pair("HIP_VISIBLE_DEVICES", "0"),
                          Pair("ROCR_VISIBLE_DEVICES", "3")));
}

TEST(VariablesTest, HipsOwnListsStillMeanTheSameDevices) {
  const auto lists = [](const Variables& inherited) {
    Variables ours =
        WithinVisibleDevices({{"ROCR_VISIBLE_DEVICES", "1,3"}}, inherited);
    return absl::StrCat(ours["ROCR_VISIBLE_DEVICES"], " ",
                        ours["HIP_VISIBLE_DEVICES"], " ",
                        ours["CUDA_VISIBLE_DEVICES"]);
  };
  EXPECT_EQ(lists({}), "1,3 0,1 ");
  EXPECT_EQ(lists({{"HIP_VISIBLE_DEVICES", "3,2,1"}}), "1,3 1,0 ");
  EXPECT_EQ(lists({{"CUDA_VISIBLE_DEVICES", "3"}}), "1,3 1 1");
  EXPECT_EQ(lists({{"HIP_VISIBLE_DEVICES", "0"}}), "1,3 -1 ");
  EXPECT_EQ(lists({{"HIP_VISIBLE_DEVICES", ""}}), "1,3 -1 ");
  EXPECT_EQ(
      lists({{"ROCR_VISIBLE_DEVICES", "2,3"}, {"HIP_VISIBLE_DEVICES", "1"}}),
      "3 0 ");
}

TEST(VariablesTest, EachFormatQuotesInItsOwnWay) {
  const Variables ours = {{"A", R"(/it's "x" \)"}};
  EXPECT_THAT(FormatVariables(ours, {{kOverride, "1"}}, "fish"),
              ElementsAre("set -e HSA_OVERRIDE_GFX_VERSION",
                          R"(set -gx A '/it\'s "x" \\')"));
  EXPECT_THAT(FormatVariables(ours, {}, "systemd"),
              ElementsAre(R"(A="/it's \"x\" \\")"));
  EXPECT_THAT(FormatVariables(ours, {}, "docker"),
              ElementsAre(R"(A=/it's "x" \)"));
  const Variables signs = {{"A", "it's ‘$x’ & 5%"}};
  EXPECT_THAT(FormatVariables(signs, {{kOverride, "1"}}, "powershell"),
              ElementsAre("$env:HSA_OVERRIDE_GFX_VERSION = $null",
                          "$env:A = 'it''s ‘‘$x’’ & 5%'"));
  EXPECT_THAT(FormatVariables(signs, {{kOverride, "1"}}, "cmd"),
              ElementsAre("set HSA_OVERRIDE_GFX_VERSION=",
                          R"(set "A=it's ‘$x’ & 5%%")"));
}

TEST(ReportTest, FeaturesNameGpusAndProvenLibrariesInKubernetesAlphabet) {
  v1::HostReport report;
  for (int i = 0; i < 3; ++i) report.add_devices()->set_processor("gfx1100");
  report.mutable_devices(2)->set_unusable_reason("no driver");
  report.add_installations()->set_name("unproven");
  v1::Installation& proven = *report.add_installations();
  proven.set_name("rocblas");
  proven.set_version("1:5.5+dfsg~");
  proven.set_proven(true);
  EXPECT_EQ(FeatureFile(report, absl::FromUnixSeconds(60)),
            "# +expiry-time=1970-01-01T00:01:00Z\n"
            "gfxdepot.feature.node.kubernetes.io/gfx.gfx1100=2\n"
            "gfxdepot.feature.node.kubernetes.io/proven.rocblas=1_5.5_dfsg\n");
}

TEST(ReportTest, ManyFailuresStayWithinWhatAServerTakes) {
  v1::AgentState state;
  for (int i = 0; i < 2000; ++i) {
    v1::ValidationResult& failure = *state.add_failures();
    failure.set_artifact_id(std::to_string(i));
    failure.set_evidence(std::string(1000, 'x'));
    failure.set_proof_version(kProofVersion);
  }
  const v1::HostReport report = HostReportOf(state, {}, {});
  EXPECT_LT(report.ByteSizeLong(), 1 << 20);
  EXPECT_EQ(report.results(0).artifact_id(), "1999");
}

TEST(RetryDelayTest, DoublesWithJitterUpToFiveMinutes) {
  EXPECT_EQ(kRetries.Delay(1, 0), absl::Seconds(1));
  EXPECT_EQ(kRetries.Delay(1, 1), absl::Seconds(2));
  EXPECT_EQ(kRetries.Delay(4, 0.5), absl::Seconds(12));
  EXPECT_EQ(kRetries.Delay(100000, 1), absl::Minutes(5));
}

}  // namespace
}  // namespace gfxdepot::agent
