#include "policy/fleet.h"

#include "absl/strings/str_join.h"
#include "policy/passage.h"
#include "policy/phrases.h"
#include "policy/planner.h"
#include "policy/test_offers.h"
#include "testing/matchers.h"

namespace gfxdepot::policy {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class FleetTest : public testing::Test {
 protected:
  v1::CohortTraits& AddHosts(int count, const std::string& targets,
                             const std::string& hip = "6.4") {
    v1::Cohort& cohort = cohorts_.emplace_back();
    cohort.set_id(targets);
    cohort.set_live_hosts(count);
    *cohort.mutable_traits()->mutable_profile() = HostWith(targets, hip);
    return *cohort.mutable_traits();
  }

  static void Record(v1::CohortTraits& traits, const std::string& artifact,
                     v1::Outcome outcome) {
    v1::CohortTraits::Verdict& verdict = *traits.add_verdicts();
    verdict.set_artifact_id(artifact);
    verdict.set_library("rocblas");
    verdict.set_processor(traits.profile().devices(0).target());
    verdict.set_outcome(outcome);
    if (outcome == v1::OUTCOME_PASSED) {
      v1::Installation& installed = *traits.add_installations();
      installed.set_name("rocblas");
      installed.set_artifact_id(artifact);
      installed.set_proven(true);
    }
  }

  v1::CoverageReport Report() {
    return CoverageOf(cohorts_, {ShortlistOf(offer_)}, filter_).value();
  }

  // The first library's cell: "fit version hosts/uncovered/proven/failed".
  std::string Cell(const std::string& processor) {
    const v1::CoverageReport report = Report();
    for (const v1::CoverageRow& row : report.rows()) {
      if (row.processor() != processor) continue;
      const v1::CoverageCell& cell = row.cells(0);
      return absl::StrCat(v1::Fit_Name(cell.fit()), " ", cell.version(), " ",
                          cell.hosts(), "/", cell.uncovered_hosts(), "/",
                          cell.proven_hosts(), "/", cell.failed_hosts());
    }
    return "no row";
  }

  std::vector<std::string> Effects(const v1::Offer& after) {
    impact_ =
        ImpactOf(cohorts_, {ShortlistOf(offer_)}, {ShortlistOf(after)}).value();
    std::vector<std::string> effects;
    for (const v1::Effect& effect : impact_.effects()) {
      effects.push_back(absl::StrCat(v1::Effect::Kind_Name(effect.kind()), " ",
                                     effect.library(), " ", effect.processor(),
                                     " ", effect.hosts()));
    }
    return effects;
  }

  std::string Targets(v1::TargetStrategy strategy) {
    return absl::StrJoin(
        TargetsFor(cohorts_, strategy, gpu::Tables::Builtin()).targets(), " ",
        [](std::string* out, const v1::TargetList::Entry& entry) {
          absl::StrAppend(out, entry.id(), "=", entry.hosts());
        });
  }

  std::vector<v1::Cohort> cohorts_;
  v1::Offer offer_;
  v1::CoverageFilter filter_;
  v1::Impact impact_;
};

TEST_F(FleetTest, CoverageCountsHostsNotDevices) {
  Publish(offer_, "rocblas", "1", "gfx1030 gfx11-generic");
  Record(AddHosts(10, "gfx1030 gfx1030"), "rocblas-1", v1::OUTCOME_PASSED);
  AddHosts(30, "gfx1030", "5.7");
  AddHosts(2, "gfx1031");
  AddHosts(0, "gfx906");
  EXPECT_EQ(Cell("gfx1030"), "FIT_NONE  40/30/10/0");
  EXPECT_EQ(Cell("gfx1031"), "FIT_SUBSTITUTE 1 2/0/0/0");
  EXPECT_EQ(Cell("gfx1151"), "FIT_GENERIC 1 0/0/0/0");
  EXPECT_EQ(Cell("gfx906"), "FIT_NONE  0/0/0/0");
  const v1::CoverageReport report = Report();
  EXPECT_EQ(report.hosts(), 42);
  EXPECT_EQ(report.gap_hosts(), 30);
  ASSERT_EQ(report.gaps_size(), 1);
  EXPECT_THAT(report.gaps(0).reason(), HasSubstr("the host has 5.7"));
}

TEST_F(FleetTest, AStrictModeHasARowOnlyWhereItIsInUse) {
  Publish(offer_, "rocblas", "1", "gfx1250");
  EXPECT_EQ(Cell("gfx1250-strict"), "no row");
  AddHosts(1, "gfx1250-strict");
  EXPECT_EQ(Cell("gfx1250-strict"), "FIT_NONE  1/1/0/0");
}

TEST_F(FleetTest, AReleaseOfRocmSelectsTheHostsWithItsHip) {
  Publish(offer_, "rocblas", "1", "gfx1030");
  AddHosts(1, "gfx1030", "7.2.53211");
  AddHosts(2, "gfx1030", "7.15.26333");
  filter_.set_rocm_version("10.0");
  EXPECT_EQ(Report().hosts(), 2);
}

TEST_F(FleetTest, AnIntegratedGpuDoesNotMakeUpForACard) {
  Publish(offer_, "rocblas", "1", "gfx1030");
  AddHosts(1, "gfx1201 gfx1036");
  AddHosts(2, "gfx1030 gfx1103");
  AddHosts(4, "gfx1036");
  EXPECT_EQ(Report().gap_hosts(), 1);
}

TEST_F(FleetTest, AHostPassesOverWhatItFailedAndKeepsToItsPin) {
  Publish(offer_, "rocblas", "1", "gfx1030 gfx1100 gfx942");
  Publish(offer_, "rocblas", "2", "gfx1030 gfx1100 gfx942");
  Record(AddHosts(1, "gfx1030"), "rocblas-2", v1::OUTCOME_CRASH);
  Record(AddHosts(1, "gfx1100"), "rocblas-2", v1::OUTCOME_BUSY);
  (*AddHosts(1, "gfx942").mutable_pinned_versions())["rocblas"] = "1";
  EXPECT_EQ(Cell("gfx1030"), "FIT_NATIVE 1 1/0/0/1");
  EXPECT_EQ(Cell("gfx1100"), "FIT_NONE  1/0/0/0");
  EXPECT_EQ(Cell("gfx942"), "FIT_NATIVE 1 1/0/0/0");
}

TEST_F(FleetTest, AHostIsForeseenUnderItsOwnSettings) {
  Publish(offer_, "rocblas", "1", "gfx900 gfx1030 gfx942");
  Publish(offer_, "rocblas", "2", "gfx900 gfx1030 gfx942");
  AddHosts(1, "gfx1030", "5.7").set_skips_validation(true);
  v1::Installation& held = *AddHosts(1, "gfx942").add_installations();
  held.set_name("rocblas");
  held.set_artifact_id("rocblas-1");
  held.set_held(true);
  EXPECT_EQ(Cell("gfx1030"), "FIT_NATIVE 2 1/0/0/0");
  EXPECT_EQ(Cell("gfx942"), "FIT_NATIVE 1 1/0/0/0");
  cohorts_[0].mutable_traits()->set_in_program(true);
  EXPECT_EQ(Cell("gfx1030"), "FIT_NONE  1/1/0/0");
}

TEST_F(FleetTest, WhatAHostCanOnlyKeepIsNoCoverage) {
  Publish(offer_, "rocblas", "1", "gfx1030");
  v1::CohortTraits& traits = AddHosts(1, "gfx1030");
  Record(traits, "rocblas-1", v1::OUTCOME_PASSED);
  (*traits.mutable_pinned_versions())["rocblas"] = "2";
  EXPECT_EQ(Cell("gfx1030"), "FIT_NONE  1/1/1/0");
  EXPECT_THAT(Report().gaps(0).reason(), HasSubstr("pinned to version 2"));
}

TEST_F(FleetTest, ALibraryThatWouldStrandAnInstalledOneIsAGap) {
  Publish(offer_, "old", "1", "gfx906");
  Publish(offer_, "new", "1", "gfx1030");
  v1::Installation& installed =
      *AddHosts(1, "gfx906 gfx1031 gfx1031", "6.1").add_installations();
  installed.set_name("old");
  installed.set_artifact_id("old-1");
  const v1::CoverageReport report = Report();
  ASSERT_EQ(report.gaps_size(), 1);
  EXPECT_EQ(report.gaps(0).name(), "new");
  EXPECT_THAT(report.gaps(0).reason(), HasSubstr("old would not work"));
}

TEST(ShortlistTest, ExclusionsCrossTheWireAndLeaveTheOfferAlone) {
  v1::Offer offer;
  Publish(offer, "a", "1", "gfx1030").add_blocks()->set_reason("nowhere");
  Publish(offer, "a", "2", "gfx1030").set_withheld_reason("pinned");
  Shortlist shortlist = ShortlistOf(offer);
  EXPECT_EQ(OfferOf(shortlist, {}).candidates(1).withheld_reason(), "pinned");
  EXPECT_EQ(OfferOf(shortlist, {}).candidates(0).blocks(0).reason(), "nowhere");
  const auto choice = [&] {
    return Resolve(HostWith("gfx1030"), shortlist, {}, gpu::Tables::Builtin())
        ->choices(0);
  };
  EXPECT_EQ(choice().version(), "1");
  Exclude("a-1", {""}, shortlist);
  Exclude("a-2", {"it failed"}, shortlist);
  EXPECT_THAT(WhyNothing(choice()),
              ElementsAre("2: it failed", "1: no reason was given"));
  EXPECT_EQ(Resolve(HostWith("gfx1030"), offer, {})->choices(0).version(), "1");
}

TEST(PassageTest, AMachineWithNoTurnTakesWhatHasPassedUnlessNothingElseFits) {
  v1::Offer offer;
  Publish(offer, "a", "1", "gfx906 gfx1030");
  Publish(offer, "a", "2", "gfx906 gfx1030 gfx1100")
      .mutable_rollout()
      ->add_passed_processors("gfx1030");
  Publish(offer, "a", "3", "gfx906 gfx1030 gfx1100")
      .mutable_rollout()
      ->set_paused(true);
  const auto version = [&](const char* gpus,
                           const std::string& asked_for = "") {
    const gpu::Tables& tables = gpu::Tables::Builtin();
    Shortlist builds = ShortlistOf(OfferOf(ShortlistOf(offer), {}));
    KeepToPassed(HostWith(gpus), {asked_for}, tables, builds);
    return Resolve(HostWith(gpus), builds, {}, tables)->choices(0).version();
  };
  EXPECT_EQ(version("gfx1030"), "2");
  EXPECT_EQ(version("gfx906"), "1");
  EXPECT_EQ(version("gfx906 gfx1030"), "1");
  EXPECT_EQ(version("gfx1100"), "2");
  EXPECT_EQ(version("gfx906", "a-3"), "3");
}

TEST(PhrasesTest, ValuesReadAsWords) {
  EXPECT_EQ(InWords(v1::OUTCOME_WRONG_RESULT), "wrong result");
  EXPECT_EQ(InWords(v1::Effect::LOSES_COVERAGE), "loses coverage");
  EXPECT_EQ(InWords(static_cast<v1::Fit>(99)), "");
  EXPECT_EQ(Ago(absl::Seconds(1)), "just now");
  EXPECT_EQ(Ago(absl::Hours(47)), "47 hours ago");
  EXPECT_EQ(Ago(-absl::Hours(72)), "in 3 days");
  v1::Offer offer;
  auto& artifact = *Publish(offer, "a", "1", "gfx1030").mutable_artifact();
  artifact.set_cpu("x86_64");
  EXPECT_EQ(BuildLabel(artifact), "a 1 (a-1)");
  EXPECT_EQ(PlatformOf(artifact), "linux x86_64, HIP 6");
}

TEST_F(FleetTest, FiltersNarrowTheReportAndAMistakeOpensNoGate) {
  AddLibrary(Publish(offer_, "sdk", "1", "gfx1030 gfx1100"), "lt", "gfx1100");
  AddHosts(1, "gfx1030", "6.2");
  AddHosts(2, "gfx1100 gfx1036");
  EXPECT_THAT(Report().libraries(), ElementsAre("lt", "sdk"));
  EXPECT_EQ(Report().gap_hosts(), 0);
  filter_.set_library("lt");
  EXPECT_EQ(Report().gap_hosts(), 1);
  filter_.set_library("misspelt");
  EXPECT_EQ(Report().gap_hosts(), 3);
  filter_.set_rocm_version("6.2");
  EXPECT_EQ(Report().hosts(), 1);
  filter_.Clear();
  filter_.set_family("rdna3");
  EXPECT_EQ(Report().hosts(), 2);
  EXPECT_EQ(Cell("gfx1030"), "no row");
  filter_.set_processor("gfx1100");
  EXPECT_EQ(Report().rows(0).cells(0).cohorts(0).cohort_id(),
            "gfx1100 gfx1036");
  filter_.set_family("RDNA33");
  EXPECT_THAT(CoverageOf(cohorts_, {ShortlistOf(offer_)}, filter_),
              StatusIs(absl::StatusCode::kInvalidArgument, HasSubstr("CDNA2")));
}

TEST_F(FleetTest, ImpactOfAReleaseThatDropsAProcessor) {
  Publish(offer_, "rocblas", "1", "gfx906 gfx1030 gfx1031");
  for (const char* processor :
       {"gfx803", "gfx906", "gfx1030", "gfx1030", "gfx1031", "gfx1201"}) {
    AddHosts(5, processor);
  }
  EXPECT_THAT(Effects(offer_), IsEmpty());
  v1::Offer after = offer_;
  Publish(after, "rocblas", "2", "gfx1030 gfx1201");
  EXPECT_THAT(
      Effects(after),
      ElementsAre("LEFT_WITH_NOTHING rocblas gfx803 5",
                  "LEFT_ON_OLD_VERSION rocblas gfx1031 5",
                  "LEFT_ON_OLD_VERSION rocblas gfx906 5",
                  "UPDATES rocblas gfx1030 10", "GAINS rocblas gfx1201 5"));
  EXPECT_THAT(impact_.effects(2).reason(), HasSubstr("no code for gfx906"));
  EXPECT_EQ(impact_.losing_hosts(), 0);

  offer_ = after;
  after.mutable_candidates()->DeleteSubrange(0, 1);
  EXPECT_THAT(Effects(after),
              ElementsAre("LOSES_COVERAGE rocblas gfx906 5",
                          "FALLS_TO_SUBSTITUTE rocblas gfx1031 5"));
  EXPECT_EQ(impact_.losing_hosts(), 5);
  Effects(v1::Offer());
  EXPECT_EQ(impact_.losing_hosts(), 25);
}

TEST_F(FleetTest, ABuildForAnotherOsLeavesNobodyBehind) {
  AddHosts(1, "gfx1030");
  v1::Offer after;
  Publish(after, "rocblas", "2", "gfx1030")
      .mutable_artifact()
      ->set_os("windows");
  EXPECT_THAT(Effects(after), IsEmpty());
}

TEST_F(FleetTest, TargetsAreAsFewAsTheHostsAllow) {
  AddHosts(4, "gfx90a");
  AddHosts(1, "gfx1030");
  AddHosts(3, "gfx1031 gfx1036");
  AddHosts(2, "gfx1100");
  AddHosts(1, "gfx1103");
  AddHosts(0, "gfx906");
  EXPECT_EQ(Targets(v1::TARGET_STRATEGY_NATIVE),
            "gfx90a=4 gfx1030=1 gfx1031=3 gfx1036=3 gfx1100=2 gfx1103=1");
  EXPECT_EQ(Targets(v1::TARGET_STRATEGY_GENERIC),
            "gfx90a=4 gfx10-3-generic=4 gfx11-generic=3");
  EXPECT_EQ(Targets(v1::TARGET_STRATEGY_SUBSTITUTE),
            "gfx90a=4 gfx1031=4 gfx1102=3");
  AddHosts(1, "gfx1032", "6.2").mutable_profile()->set_os("windows");
  EXPECT_EQ(Targets(v1::TARGET_STRATEGY_GENERIC),
            "gfx90a=4 gfx1032=1 gfx10-3-generic=4 gfx11-generic=3");
  EXPECT_EQ(Targets(v1::TARGET_STRATEGY_SUBSTITUTE),
            "gfx90a=4 gfx1032=5 gfx1102=3");
}

TEST_F(FleetTest, DiffTellsTargetsAndNeeds) {
  const auto& from = Publish(offer_, "a", "1", "gfx906 gfx1030").artifact();
  auto& to = *Publish(offer_, "a", "2", "gfx1030 gfx1201").mutable_artifact();
  to.mutable_needs()->set_hip_major(7);
  const v1::ArtifactDiff diff = Diff(from, to);
  EXPECT_THAT(diff.gained_targets(), ElementsAre("gfx1201"));
  EXPECT_THAT(diff.libraries(0).lost_targets(), ElementsAre("gfx906"));
  EXPECT_THAT(diff.gained_needs(), ElementsAre("HIP 7"));
  EXPECT_THAT(diff.lost_needs(), ElementsAre("HIP 6"));
}

}  // namespace
}  // namespace gfxdepot::policy
