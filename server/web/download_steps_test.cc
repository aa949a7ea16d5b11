#include "server/web/download_steps.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/test_offers.h"

namespace gfxdepot::server::web {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

policy::Way WayFor(const v1::Profile& profile, const v1::Offer& offer) {
  return policy::WayForAnyProgram(profile, policy::ShortlistOf(offer),
                                  gpu::Tables::Builtin())
      .value();
}

TEST(DownloadSteps, NameWhatABuildNeedsAndDoesNotBring) {
  v1::Offer offer;
  policy::Publish(offer, "rocblas", "6.4", "gfx1030")
      .mutable_artifact()
      ->mutable_needs()
      ->set_glibc("2.38");
  EXPECT_THAT(Conditions(WayFor(policy::HostWith("gfx1030"), offer),
                         policy::ShortlistOf(offer)),
              AllOf(Contains(HasSubstr("rocblas needs glibc 2.38 or later")),
                    Contains(HasSubstr("without its kernels"))));
}

TEST(DownloadSteps, GiveAnOverrideForOneGpuOnlyIfItsNodeIsKnown) {
  v1::Offer offer;
  policy::Publish(offer, "rocblas", "6.4", "gfx1030 gfx1100");
  const v1::Profile profile = policy::HostWith("gfx1100 gfx1031");
  const v1::Resolution resolution = WayFor(profile, offer).resolution;
  EXPECT_THAT(
      SettingSteps(resolution, {{profile}, Numbering::kOrderAndNodes}),
      ElementsAre(Field(&Step::settings,
                        ElementsAre("HSA_OVERRIDE_GFX_VERSION_2=10.3.0"))));
  EXPECT_THAT(SettingSteps(resolution, {{profile}, Numbering::kOrder}),
              ElementsAre(Field(&Step::text, HasSubstr("`rocminfo`"))));
}

}  // namespace
}  // namespace gfxdepot::server::web
