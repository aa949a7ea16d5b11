#include "policy/download_advice.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/test_offers.h"

namespace gfxdepot::policy {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Outcome = Way::Outcome;

class DownloadAdviceTest : public testing::Test {
 protected:
  // For Windows, unless the test changes that.
  v1::Candidate& Pack(const std::string& name, const std::string& version,
                      absl::string_view targets, int hip_major = 7) {
    v1::Candidate& candidate = Publish(offer_, name, version, targets);
    v1::ArtifactSummary& artifact = *candidate.mutable_artifact();
    artifact.set_os(os_);
    artifact.mutable_needs()->set_hip_major(hip_major);
    artifact.mutable_libraries(0)->set_binary_path(name);
    return candidate;
  }

  DownloadAdvice Ask(absl::string_view gpus, const std::string& program,
                     const std::string& release = "",
                     const std::string& hip = "") const {
    v1::Profile profile = HostWith(gpus);
    profile.clear_hip_versions();
    profile.set_os(os_);
    return AdviseDownload({profile, program, release, hip}, ShortlistOf(offer_),
                          gpu::Tables::Builtin())
        .value();
  }

  // Each "id:processors".
  static std::vector<std::string> ZipOf(const Way& way) {
    std::vector<std::string> zip;
    for (const v1::Choice& choice : way.resolution.choices()) {
      zip.push_back(choice.artifact_id());
      for (const std::string& one : choice.cut_processors()) {
        zip.back() += ":" + one;
      }
    }
    return zip;
  }

  std::string os_ = "windows";
  v1::Offer offer_;
};

TEST_F(DownloadAdviceTest, AnOptionalZipIsCutForWhatTheEngineRuns) {
  os_ = "linux";
  Pack("rocblas", "1", "gfx1030 gfx1031");
  Pack("hipblaslt", "1", "gfx1031");
  const Way ollama = Ask("gfx1031", "ollama").best;
  EXPECT_EQ(ollama.outcome, Outcome::kAsItIs);
  EXPECT_THAT(ZipOf(ollama), ElementsAre("rocblas-1:gfx1030"));
  const Way rocm = Ask("gfx1031", "hip-sdk").best;
  EXPECT_EQ(rocm.outcome, Outcome::kWithZip);
  EXPECT_THAT(ZipOf(rocm),
              ElementsAre("rocblas-1:gfx1031", "hipblaslt-1:gfx1031"));
  EXPECT_THAT(rocm.resolution.environment(), IsEmpty());
}

TEST_F(DownloadAdviceTest, ACardComesBeforeAnIntegratedGpuThatWorksAlready) {
  Pack("rocblas", "1", "gfx1031");
  const Way way = Ask("gfx1150 gfx1031", "ollama").best;
  EXPECT_EQ(way.outcome, Outcome::kNeedsEngine);
  ASSERT_EQ(way.shortages.size(), 1);
  EXPECT_EQ(way.shortages[0].lack.library, "ggml-hip");
  EXPECT_EQ(way.shortages[0].lack.processor.name(), "gfx1031");
}

TEST_F(DownloadAdviceTest, ABlockCostsOnlyItsProcessor) {
  Pack("rocblas", "1", "gfx1031");
  Pack("rocblas", "2", "gfx1031 gfx1036")
      .add_blocks()
      ->set_processor("gfx1036");
  EXPECT_THAT(ZipOf(Ask("gfx1031 gfx1036", "hip-sdk").best),
              ElementsAre("rocblas-2:gfx1031"));
  offer_.mutable_candidates(1)->add_blocks()->set_processor("gfx1031");
  EXPECT_THAT(ZipOf(Ask("gfx1031 gfx1036", "hip-sdk").best),
              ElementsAre("rocblas-1:gfx1031"));
}

TEST_F(DownloadAdviceTest, WhatCannotLieInTheProgramsFolderIsNotChosen) {
  v1::ArtifactSummary& sdk =
      *Pack("rocblas", "1", "gfx1031").mutable_artifact();
  sdk.mutable_needs()->set_bundled_hip_path("amdhip64_7.dll");
  EXPECT_THAT(Ask("gfx1031", "hip-sdk", "", "6.2").best.shortages.at(0).reason,
              HasSubstr("HIP 7, not 6.2"));
  sdk.mutable_libraries(0)->set_in_kpack(true);
  EXPECT_THAT(Ask("gfx1031", "hip-sdk").best.shortages.at(0).reason,
              HasSubstr("kpack"));
  EXPECT_TRUE(Ask("gfx1031", "plain").best.Works());
}

TEST_F(DownloadAdviceTest, KernelsAloneSuitOneMinorVersionWhichAForkMayHave) {
  v1::ArtifactSummary& kernels =
      *Pack("rocblas", "1", "gfx1012", 0).mutable_artifact();
  kernels.clear_os();
  kernels.mutable_needs()->set_rocm_version("6.4.2");
  EXPECT_FALSE(Ask("gfx1012", "ollama").best.Works());
  EXPECT_TRUE(Ask("gfx1012", "ollama", "0.13.0", "6.4").best.Works());
  EXPECT_EQ(Ask("gfx1012", "plain", "", "6").best.hip_version, "6.4");
  EXPECT_FALSE(Ask("gfx1012", "plain", "", "6.2").best.Works());
}

TEST_F(DownloadAdviceTest, AVersionThatCannotBeRightIsLeftAsideWithANote) {
  EXPECT_THAT(Ask("gfx1100", "ollama", "0.1.2").notes,
              ElementsAre(HasSubstr("before 0.3.7")));
  const DownloadAdvice advice = Ask("gfx1100", "ollama", "99", "5.7");
  EXPECT_THAT(advice.notes, ElementsAre(HasSubstr("not built for HIP 5.7")));
  EXPECT_EQ(advice.best.hip_version, "7.1");
  EXPECT_FALSE(advice.outdated);
}

TEST_F(DownloadAdviceTest, WhateverDoesNotWorkNamesWhatIsMissing) {
  for (const char* os : {"linux", "windows"}) {
    os_ = os;
    Pack("rocblas", os, "gfx1010 gfx1032 gfx1103 gfx906");
    for (const auto& [gpu, info] : gpu::Tables::Builtin().processors()) {
      if (gpu.generic()) continue;
      for (const char* program : {"ollama", "hip-sdk", "plain"}) {
        const Way way = Ask(gpu.name(), program).best;
        EXPECT_EQ(way.Works(), way.shortages.empty())
            << os << " " << gpu << " " << program;
      }
    }
  }
}

TEST_F(DownloadAdviceTest, TheNewestOfManyBuildsWinsForManyKindsOfGpu) {
  os_ = "linux";
  const char* gpus =
      "gfx900 gfx906 gfx1010 gfx1012 gfx1031 gfx1032 gfx1103 gfx1201";
  for (int i = 1; i <= 100; ++i) {
    Pack("rocblas", absl::StrCat(i), "gfx906 gfx1030 gfx1102 gfx1201");
  }
  const Way way = Ask(gpus, "ollama", "0.32").best;
  ASSERT_EQ(way.resolution.choices_size(), 1);
  EXPECT_EQ(way.resolution.choices(0).version(), "100");
}

}  // namespace
}  // namespace gfxdepot::policy
