#include "gpu/sources.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gpu/tables.h"

namespace gfxdepot::gpu {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> For(absl::string_view processor, const char* os,
                             const char* hip, const char* library) {
  return WhereToGet({*Processor::Parse(processor), os, hip, library});
}

TEST(WhereToGet, PutsAmdFirstThenTheCommunityThenTheBuildFlag) {
  EXPECT_THAT(For("gfx1031", "windows", "7.1.51803", "rocblas"),
              ElementsAre(HasSubstr("rocm[libraries,device-gfx1031]"),
                          AllOf(HasSubstr("likelovewant"), HasSubstr("7.1.1")),
                          "Build rocblas with -DGPU_TARGETS=gfx1031."));
}

TEST(WhereToGet, NamesOnlyWhatExistsForTheSystem) {
  EXPECT_THAT(For("gfx1031", "linux", "7", "rocblas"),
              ElementsAre(HasSubstr("amdrocm-gfx1031"), HasSubstr("Build")));
  EXPECT_THAT(For("gfx1031", "windows", "7", "rocblas"),
              Each(Not(HasSubstr("amdrocm"))));
  EXPECT_THAT(For("gfx942", "windows", "7", "rocblas"),
              ElementsAre(HasSubstr("Build")));
}

TEST(WhereToGet, MatchesVersionsAsFarAsTheyAreKnown) {
  EXPECT_THAT(For("gfx1103", "windows", "6.1", "rocblas"),
              ElementsAre(HasSubstr("v0.6.1.2"),
                          HasSubstr("only for a program that is built for"),
                          HasSubstr("Build")));
  EXPECT_THAT(For("gfx1103", "windows", "6", "rocblas")[0],
              HasSubstr("v0.6.4.2"));
  EXPECT_THAT(For("gfx1103", "windows", "", "rocblas"),
              Contains(HasSubstr("v0.7.1.1")));
  EXPECT_THAT(For("gfx1103", "windows", "7.15", "rocblas"),
              Each(Not(HasSubstr("likelovewant"))));
}

TEST(WhereToGet, KnowsEnginesAndWhatAmdDoesNotBuild) {
  EXPECT_THAT(For("gfx1032", "linux", "6.4", "torch_hip"),
              ElementsAre(HasSubstr("torch[device-gfx1032]"),
                          HasSubstr("PYTORCH_ROCM_ARCH=gfx1032")));
  EXPECT_THAT(For("gfx1032", "linux", "", "ggml-hip"),
              ElementsAre(HasSubstr("lemonade"), HasSubstr("Vulkan"),
                          HasSubstr("-DGGML_HIP=ON -DGPU_TARGETS=gfx1032")));
  EXPECT_THAT(For("gfx1032", "linux", "7", "hipblaslt")[0],
              HasSubstr("AMD builds no hipBLASLt"));
}

TEST(WhereToGet, IsShortAndEndsWithTheBuildFlagForAnything) {
  for (const auto& [processor, info] : Tables::Builtin().processors()) {
    for (const char* library : {"rocblas", "hipblaslt", "torch_hip", "other"}) {
      for (const char* os : {"linux", "windows"}) {
        const auto sentences = For(processor.name(), os, "", library);
        ASSERT_THAT(sentences.size(), AllOf(testing::Ge(1), testing::Le(4)));
        EXPECT_THAT(sentences.back(), HasSubstr("=" + processor.name()));
        EXPECT_THAT(sentences, Each(Not(HasSubstr("{"))));
      }
    }
  }
}

}  // namespace
}  // namespace gfxdepot::gpu
