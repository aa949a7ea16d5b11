#include "policy/resolve.h"

#include "absl/strings/str_join.h"
#include "policy/test_offers.h"
#include "testing/matchers.h"

namespace gfxdepot::policy {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ResolveTest : public testing::Test {
 protected:
  // Each name's artifact and code targets, then the environment.
  std::string Outcome(const v1::Profile& profile) {
    resolution_ = Resolve(profile, offer_, {}).value();
    std::vector<std::string> words;
    for (const v1::Choice& choice : resolution_.choices()) {
      words.push_back(choice.artifact_id().empty() ? "none"
                                                   : choice.artifact_id());
      if (choice.artifact_id().empty()) continue;
      for (const v1::DeviceFit& device : choice.devices()) {
        words.push_back(device.code_target().empty() ? "-"
                                                     : device.code_target());
      }
    }
    const auto& environment = resolution_.environment();
    for (const auto& [name, value] : std::map<std::string, std::string>(
             environment.begin(), environment.end())) {
      words.push_back(absl::StrCat(name, "=", value));
    }
    return absl::StrJoin(words, " ");
  }

  std::string Refusal() { return resolution_.choices(0).refusals(0).reason(); }

  std::string WhyNothing(const v1::Profile& profile) {
    EXPECT_EQ(Outcome(profile), "none");
    EXPECT_EQ(resolution_.devices(0).reason(), Refusal());
    return Refusal();
  }

  v1::TargetCode& Code() {
    return *offer_.mutable_candidates(0)
                ->mutable_artifact()
                ->mutable_libraries(0)
                ->mutable_targets(0);
  }

  void OptIn(const char* device, const char* code) {
    v1::SubstitutionOptIn& opt_in = *offer_.mutable_rules()->add_opt_ins();
    opt_in.set_device_processor(device);
    opt_in.set_code_processor(code);
  }

  v1::Offer offer_;
  v1::Resolution resolution_;
};

TEST_F(ResolveTest, FitComesBeforeVersion) {
  Publish(offer_, "a", "3", "gfx1030");
  EXPECT_EQ(Outcome(HostWith("gfx1031")),
            "a-3 gfx1030 HSA_OVERRIDE_GFX_VERSION=10.3.0");
  Publish(offer_, "a", "2", "gfx10-3-generic");
  EXPECT_EQ(Outcome(HostWith("gfx1031")), "a-2 gfx10-3-generic");
  Publish(offer_, "a", "1", "gfx1031");
  EXPECT_EQ(Outcome(HostWith("gfx1031")), "a-1 gfx1031");
  EXPECT_THAT(Refusal(), HasSubstr("only a substitute"));
}

TEST_F(ResolveTest, TheNewestVersionWinsAndThenTheLatestPublication) {
  Publish(offer_, "a", "6.10", "gfx1030");
  Publish(offer_, "a", "6.10", "gfx1030").mutable_artifact()->set_id("again");
  Publish(offer_, "a", "6.9", "gfx1030");
  EXPECT_EQ(Outcome(HostWith("gfx1030")), "again gfx1030");
  EXPECT_EQ(resolution_.choices(0).refusals(1).reason(), "6.10 is newer");
}

TEST_F(ResolveTest, ACardCountsForMoreThanAnIntegratedGpu) {
  Publish(offer_, "a", "1", "gfx1100");
  Publish(offer_, "a", "2", "gfx1036");
  EXPECT_EQ(Outcome(HostWith("gfx1036 gfx1100")),
            "a-1 - gfx1100 ROCR_VISIBLE_DEVICES=1");
}

TEST_F(ResolveTest, FeaturesMustAgreeWhereTheyAreKnown) {
  Publish(offer_, "a", "1", "gfx90a:xnack+ gfx90a:xnack- gfx900:xnack-");
  EXPECT_EQ(Outcome(HostWith("gfx90a:xnack+")), "a-1 gfx90a:xnack+");
  EXPECT_EQ(Outcome(HostWith("gfx90a")), "a-1 gfx90a:xnack-");
  EXPECT_THAT(WhyNothing(HostWith("gfx90c:xnack+")),
              HasSubstr("does not load on gfx90c:xnack+"));
}

TEST_F(ResolveTest, OverridesAreGlobalOrPerNodeOrCostACard) {
  Publish(offer_, "a", "1", "gfx1030 gfx1100");
  EXPECT_EQ(Outcome(HostWith("gfx1030 gfx1032")),
            "a-1 gfx1030 gfx1030 HSA_OVERRIDE_GFX_VERSION=10.3.0");
  EXPECT_EQ(Outcome(HostWith("gfx1036 gfx1030")),
            "a-1 - gfx1030 ROCR_VISIBLE_DEVICES=1");
  EXPECT_THAT(resolution_.devices(0).reason(), HasSubstr("is integrated"));
  EXPECT_EQ(Outcome(HostWith("gfx1031 gfx90c")),
            "a-1 gfx1030 - HSA_OVERRIDE_GFX_VERSION=10.3.0 "
            "HSA_OVERRIDE_GFX_VERSION_2=9.0.12 ROCR_VISIBLE_DEVICES=0");
  EXPECT_EQ(Outcome(HostWith("gfx1100 gfx1031")),
            "a-1 gfx1100 gfx1030 HSA_OVERRIDE_GFX_VERSION_2=10.3.0");
  EXPECT_EQ(Outcome(HostWith("gfx1031 gfx1100", "6.2")),
            "a-1 - gfx1100 ROCR_VISIBLE_DEVICES=1");
  EXPECT_THAT(resolution_.devices(0).reason(), HasSubstr("before ROCm 6.3"));
  EXPECT_EQ(Outcome(HostWith("gfx1100 gfx1031 gfx1032", "6.2")),
            "a-1 - gfx1030 gfx1030 HSA_OVERRIDE_GFX_VERSION=10.3.0 "
            "ROCR_VISIBLE_DEVICES=1,2");
}

TEST_F(ResolveTest, WindowsHasNoOverride) {
  Publish(offer_, "a", "1", "gfx1030").mutable_artifact()->set_os("windows");
  v1::Profile profile = HostWith("gfx1036 gfx1030");
  EXPECT_THAT(WhyNothing(profile), HasSubstr("built for windows"));
  profile.set_os("windows");
  EXPECT_EQ(Outcome(profile), "a-1 - gfx1030 HIP_VISIBLE_DEVICES=1");
  EXPECT_THAT(resolution_.devices(0).reason(), HasSubstr("nothing on Windows"));
}

TEST_F(ResolveTest, TheNamesOfARootShareOneOverride) {
  Publish(offer_, "hipblaslt", "7", "gfx1100 gfx1102 gfx1103");
  Publish(offer_, "rocblas", "6", "gfx1100 gfx1102");
  EXPECT_EQ(Outcome(HostWith("gfx1103")),
            "hipblaslt-7 gfx1102 rocblas-6 gfx1102 "
            "HSA_OVERRIDE_GFX_VERSION=11.0.2");
  EXPECT_THAT(resolution_.choices(0).cut_processors(), ElementsAre("gfx1102"));
}

TEST_F(ResolveTest, SoDoTheLibrariesOfAnArtifact) {
  v1::Candidate& sdk = Publish(offer_, "sdk", "1", "gfx1102 gfx1103");
  AddLibrary(sdk, "rocblas", "gfx1102");
  AddLibrary(sdk, "rocrand", "gfx11-generic");
  AddLibrary(sdk, "rccl", "gfx942");
  EXPECT_EQ(Outcome(HostWith("gfx1103")),
            "sdk-1 gfx1102 HSA_OVERRIDE_GFX_VERSION=11.0.2");
  const v1::Choice& choice = resolution_.choices(0);
  EXPECT_THAT(choice.cut_processors(), ElementsAre("gfx1102", "gfx11-generic"));
  EXPECT_EQ(choice.libraries(3).devices(0).fit(), v1::FIT_NONE);
}

TEST_F(ResolveTest, ALibraryMayCostAnIntegratedGpuButNoCard) {
  Publish(offer_, "a", "1", "gfx1030 gfx1036 gfx1100");
  Publish(offer_, "b", "1", "gfx1100");
  EXPECT_EQ(Outcome(HostWith("gfx1100 gfx1036")),
            "a-1 gfx1100 - b-1 gfx1100 - ROCR_VISIBLE_DEVICES=0");
  EXPECT_EQ(Outcome(HostWith("gfx1100 gfx1030")),
            "a-1 gfx1100 gfx1030 b-1 gfx1100 -");
  EXPECT_THAT(resolution_.notes(), ElementsAre(HasSubstr("root of its own")));
}

TEST_F(ResolveTest, TheRegisterFileNeedsAnOptInAndKernelsThatFit) {
  Publish(offer_, "a", "1", "gfx1100");
  Code().set_kernel_count(100);
  EXPECT_THAT(WhyNothing(HostWith("gfx1103")), HasSubstr("opt-in"));
  OptIn("gfx1103", "gfx1100");
  EXPECT_EQ(Outcome(HostWith("gfx1103")),
            "a-1 gfx1100 HSA_OVERRIDE_GFX_VERSION=11.0.0");
  Code().set_oversized_kernel_count(16);
  Code().add_oversized_kernel_names("syr2k");
  EXPECT_THAT(WhyNothing(HostWith("gfx1103")),
              AllOf(HasSubstr("16 of its 100 kernels"), HasSubstr("syr2k")));
  EXPECT_THAT(WhyNothing(HostWith("gfx1201")),
              HasSubstr("no code for gfx1201, only for gfx1100"));
}

TEST_F(ResolveTest, TheRuntimeMustBeAbleToLoadTheCode) {
  Publish(offer_, "a", "1", "gfx1030 gfx11-generic");
  EXPECT_THAT(WhyNothing(HostWith("gfx1030", "5.7")), HasSubstr("for HIP 6"));
  EXPECT_THAT(WhyNothing(HostWith("gfx1100", "6.3.42134")), HasSubstr("6.4"));
  Code().set_code_object_version(6);
  EXPECT_THAT(WhyNothing(HostWith("gfx1030", "6.1")), HasSubstr("v6"));
  Code().set_compressed_bundle_version(3);
  EXPECT_THAT(WhyNothing(HostWith("gfx1030", "6.3")), HasSubstr("compressed"));
  v1::Profile several = HostWith("gfx1030", "7.0");
  several.add_hip_versions("6.4");
  several.add_hip_versions("6.1");
  EXPECT_EQ(Outcome(several), "a-1 gfx1030");
}

TEST_F(ResolveTest, NeedsAreMetByTheHostOrByTheArtifact) {
  v1::RuntimeNeeds& needs =
      *Publish(offer_, "a", "1", "gfx1030").mutable_artifact()->mutable_needs();
  v1::Profile profile = HostWith("gfx1030", "5.2");
  needs.set_bundled_hip_path("lib/libamdhip64.so.6.4.60403");
  needs.set_glibc("2.38");
  EXPECT_EQ(Outcome(profile), "a-1 gfx1030");
  profile.set_glibc("2.36");
  EXPECT_THAT(WhyNothing(profile), HasSubstr("glibc 2.38"));
  needs.Clear();
  needs.set_rocm_version("6.2.4");
  EXPECT_EQ(Outcome(HostWith("gfx1030", "6.2.41134")), "a-1 gfx1030");
  EXPECT_THAT(WhyNothing(HostWith("gfx1030")), HasSubstr("HIP 6.2.4"));
}

TEST_F(ResolveTest, KernelsAloneNeedTheHipOfTheirRelease) {
  v1::RuntimeNeeds& needs =
      *Publish(offer_, "a", "1", "gfx1030").mutable_artifact()->mutable_needs();
  needs.Clear();
  needs.set_rocm_version("10.0");
  EXPECT_EQ(Outcome(HostWith("gfx1030", "7.15.26333")), "a-1 gfx1030");
  EXPECT_THAT(WhyNothing(HostWith("gfx1030", "7.16.26385")),
              HasSubstr("ROCm 10.0 (HIP 7.15)"));
  needs.set_rocm_version("40.1");
  EXPECT_EQ(Outcome(HostWith("gfx1030", "9.2")), "a-1 gfx1030");
  EXPECT_THAT(WhyNothing(HostWith("gfx1030", "7.2")), HasSubstr("or later"));
}

TEST_F(ResolveTest, KpackNeedsAHipThatReadsIt) {
  v1::ArtifactSummary& artifact =
      *Publish(offer_, "a", "1", "gfx1030").mutable_artifact();
  artifact.mutable_libraries(0)->set_in_kpack(true);
  artifact.mutable_needs()->set_hip_major(7);
  const auto examined = [](const std::string& version, bool reads_kpack) {
    v1::Profile profile = HostWith("gfx1030", version);
    v1::Profile::HipTraits& traits = *profile.add_hip_traits();
    traits.set_version(version);
    traits.set_reads_kpack(reads_kpack);
    return profile;
  };
  EXPECT_EQ(Outcome(examined("7.2.53150", true)), "a-1 gfx1030");
  EXPECT_THAT(WhyNothing(examined("7.14.1", false)),
              AllOf(HasSubstr("kpack"), HasSubstr("HIP 7.14.1 cannot")));
  EXPECT_EQ(Outcome(HostWith("gfx1030", "7.14.1")), "a-1 gfx1030");
  EXPECT_THAT(WhyNothing(HostWith("gfx1030", "7.2.4")), HasSubstr("kpack"));
  artifact.mutable_needs()->set_bundled_hip_path("lib/libamdhip64.so.7");
  EXPECT_EQ(Outcome(examined("7.2.4", false)), "a-1 gfx1030");
}

TEST_F(ResolveTest, GenericCodeNeedsAHipThatMapsTheProcessor) {
  Publish(offer_, "a", "1", "gfx11-generic gfx12-5-generic")
      .mutable_artifact()
      ->mutable_needs()
      ->set_hip_major(7);
  EXPECT_EQ(Outcome(HostWith("gfx1153", "7.2")), "a-1 gfx11-generic");
  EXPECT_THAT(WhyNothing(HostWith("gfx1154", "7.2")),
              HasSubstr("no HIP before"));
  EXPECT_THAT(WhyNothing(HostWith("gfx1250", "7.15")), HasSubstr("7.16"));
  EXPECT_EQ(Outcome(HostWith("gfx1250", "7.16")), "a-1 gfx12-5-generic");
}

TEST_F(ResolveTest, StrictModeTakesOnlyStrictCode) {
  Publish(offer_, "a", "2", "gfx1250");
  EXPECT_THAT(WhyNothing(HostWith("gfx1250-strict")),
              HasSubstr("HSA_DISABLE_GFX12_STRICT=1"));
  Publish(offer_, "a", "1", "gfx1250-strict");
  EXPECT_EQ(Outcome(HostWith("gfx1250-strict")), "a-1 gfx1250-strict");
}

TEST_F(ResolveTest, AMinorLibraryForcesNoOverrideOnANativeRocblas) {
  v1::Candidate& sdk = Publish(offer_, "sdk", "2", "gfx1102 gfx1103");
  AddLibrary(sdk, "rocblas", "gfx1102 gfx1103");
  AddLibrary(sdk, "rccl", "gfx1102");
  AddLibrary(sdk, "hipsparselt", "gfx942");
  v1::Candidate& older = Publish(offer_, "sdk", "1", "gfx1102");
  AddLibrary(older, "rocblas", "gfx1102");
  AddLibrary(older, "rccl", "gfx1102");
  EXPECT_EQ(Outcome(HostWith("gfx1103")), "sdk-2 gfx1103");
  EXPECT_THAT(resolution_.notes(),
              ElementsAre(HasSubstr("without rccl there")));
  EXPECT_THAT(resolution_.choices(0).libraries(2).devices(0).reason(),
              HasSubstr("only a substitute"));
}

TEST_F(ResolveTest, HipblasltIsNotMinorWhereRocblasHandsItTheWork) {
  v1::Candidate& sdk = Publish(offer_, "rocblas", "1", "gfx1200 gfx1201");
  AddLibrary(sdk, "hipblaslt", "gfx1201");
  OptIn("gfx1200", "gfx1201");
  EXPECT_EQ(Outcome(HostWith("gfx1200")),
            "rocblas-1 gfx1201 HSA_OVERRIDE_GFX_VERSION=12.0.1");
}

TEST_F(ResolveTest, BlockedAndWithheldBuildsGiveWay) {
  Publish(offer_, "a", "1", "gfx1030 gfx1100");
  v1::Candidate& newer = Publish(offer_, "a", "2", "gfx1030 gfx1100");
  newer.add_blocks()->set_processor("gfx1030");
  newer.mutable_blocks(0)->set_reason("hangs");
  EXPECT_EQ(Outcome(HostWith("gfx1100 gfx1030")), "a-1 gfx1100 gfx1030");
  EXPECT_EQ(Refusal(), "it is blocked on gfx1030: hangs");
  EXPECT_EQ(Outcome(HostWith("gfx1100")), "a-2 gfx1100");
  newer.set_withheld_reason("pinned");
  EXPECT_EQ(Outcome(HostWith("gfx1100")), "a-1 gfx1100");
}

TEST_F(ResolveTest, ANewProcessorRunsItsOwnCodeAndWhatAnAdminSays) {
  Publish(offer_, "a", "1", "gfx1499 gfx12-generic");
  EXPECT_EQ(Outcome(HostWith("gfx1499 gfx1202")),
            "a-1 gfx1499 - ROCR_VISIBLE_DEVICES=0");
  v1::AddedProcessor& added = *offer_.mutable_rules()->add_processors();
  added.set_name("gfx1202");
  added.set_generic("gfx12-generic");
  EXPECT_EQ(Outcome(HostWith("gfx1202")), "a-1 gfx12-generic");
}

TEST_F(ResolveTest, AnUnknownDeviceKeepsItsPlace) {
  Publish(offer_, "a", "1", "gfx1030");
  v1::Profile profile = HostWith("gfx1030 gfx1030");
  profile.mutable_devices(0)->clear_target();
  EXPECT_EQ(Outcome(profile), "a-1 - gfx1030 ROCR_VISIBLE_DEVICES=1");
  profile.mutable_devices(0)->set_target("radeon");
  EXPECT_THAT(Resolve(profile, offer_, {}),
              StatusIs(absl::StatusCode::kInvalidArgument));
}

TEST_F(ResolveTest, ServesEveryProcessorAtOnceFromHundredsOfBuilds) {
  std::vector<std::string> all;
  for (const auto& [processor, info] : gpu::Tables::Builtin().processors()) {
    if (!processor.generic()) all.push_back(processor.name());
  }
  for (size_t i = 0; i < 300; ++i) {
    const absl::Span<std::string> some(all.data(), i % all.size() + 1);
    Publish(offer_, absl::StrCat("lib", i / 100), absl::StrCat(i),
            absl::StrJoin(some, " "));
  }
  EXPECT_THAT(Outcome(HostWith(absl::StrJoin(all, " "))),
              testing::Not(testing::AnyOf(HasSubstr(" - "), HasSubstr("="))));
}

}  // namespace
}  // namespace gfxdepot::policy
