#include "gpu/program_releases.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/version.h"
#include "gpu/tables.h"

namespace gfxdepot::gpu {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::Not;

TEST(ProgramReleases, FollowEachOtherAndNameKnownThings) {
  for (const char* program : {"ollama", "hip-sdk"}) {
    for (const char* os : {"linux", "windows"}) {
      const std::vector<ProgramRelease> releases = ReleasesOf(program, os);
      ASSERT_THAT(releases, Not(IsEmpty()));
      EXPECT_EQ(releases[0].last, "");
      for (size_t i = 0; i < releases.size(); ++i) {
        const ProgramRelease& one = releases[i];
        SCOPED_TRACE(one.Label());
        EXPECT_TRUE(i == 0 ||
                    (Version(one.first) < Version(one.last) &&
                     Version(one.last) < Version(releases[i - 1].first)));
        EXPECT_NE(FindKnownLibrary(one.needs.at(0)), nullptr);
        for (const auto& names : {one.ships, one.engine_targets}) {
          for (const std::string& name : names) {
            EXPECT_NE(Tables::Builtin().Find(Processor::Parse(name).value()),
                      nullptr);
          }
        }
      }
    }
  }
  EXPECT_THAT(ReleasesOf("plain", "linux"), IsEmpty());
}

TEST(ProgramReleases, KnowWhatTheNewestOllamaHasAndLoads) {
  const ProgramRelease newest = ReleasesOf("ollama", "windows").at(0);
  EXPECT_EQ(newest.rocm_version, "7.1");
  EXPECT_THAT(newest.engine_targets, Contains("gfx1030"));
  EXPECT_THAT(newest.engine_targets, Not(Contains("gfx1031")));
  EXPECT_TRUE(newest.Loads("rocblas") && newest.Loads("hipblaslt"));
  EXPECT_FALSE(newest.Loads("rocfft"));
  EXPECT_TRUE(ReleasesOf("hip-sdk", "windows").at(0).Loads("rocfft"));
}

TEST(ProgramReleases, GiveEachHipItsFolder) {
  for (const auto& [os, hip, folder, label] :
       {std::tuple("windows", 6, "lib/ollama/rocm", "Ollama 0.5.8 to 0.24.0"),
        {"windows", 7, "lib/ollama/rocm_v7_1", "Ollama 0.30.0 and later"},
        {"linux", 0, "lib/ollama/rocm", "Ollama 0.5.8 to 0.17.7"},
        {"linux", 8, "lib/ollama/rocm_v7_2", "Ollama 0.30.0 and later"}}) {
    const ProgramRelease run =
        ReleasesForHip("ollama", os, hip).value_or(ProgramRelease());
    EXPECT_EQ(run.folder, folder);
    EXPECT_EQ(run.Label(), label);
  }
  EXPECT_FALSE(ReleasesForHip("ollama", "macos", 7).has_value());
}

}  // namespace
}  // namespace gfxdepot::gpu
