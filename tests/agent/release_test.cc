// A release on a host: all its libraries must load, and its SDK is on the
// paths.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "testing/packs/library_writer.h"
#include "tests/agent/release_fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

using ReleaseTest = ReleaseFixture;

TEST_F(ReleaseTest, IsNotProvenWhileALibraryWithNoGpuCodeCannotLoad) {
  const Path pack = Pack();
  Link(At("elsewhere/librocsolver.so.9"));
  Link(pack / "lib/libhipblas.so.3", {At("elsewhere/librocsolver.so.9")});
  EXPECT_THAT(Run({"inspect", pack}), ExitsWith(0, "librocsolver.so.9"));
  EXPECT_THAT(
      Run({"sync", "--from", pack}),
      ExitsWith(4, "lib/libhipblas.so.3 cannot load: librocsolver.so.9"));
  EXPECT_EQ(VersionInUse(), "");

  Link(pack / "solver/librocsolver.so.9");
  EXPECT_THAT(Run({"sync", "--from", pack}), ExitsWith(0, "(proven on"));
  EXPECT_THAT(EnvOf(root_)["LD_LIBRARY_PATH"], HasSubstr("/solver"));
}

TEST_F(ReleaseTest, AFolderThatARunPathLeadsToStaysOffTheLibraryPath) {
  const Path pack = Pack();
  Link(pack / "lib/sysdeps/libzip.so.9");
  Link(pack / "lib/libhipblas.so.3", {pack / "lib/sysdeps/libzip.so.9"},
       {"-Wl,-rpath,$ORIGIN/sysdeps"});
  EXPECT_THAT(Run({"sync", "--from", pack}),
              ExitsWith(0, "1 more of the tree's"));
  EXPECT_THAT(EnvOf(root_)["LD_LIBRARY_PATH"], Not(HasSubstr("sysdeps")));
}

TEST_F(ReleaseTest, APlugInThatCannotLoadIsReportedAndBlocksNothing) {
  const Path pack = Pack();
  Link(At("elsewhere/libfabric.so.9"));
  Link(pack / "lib/rccl/librccl-net.so", {At("elsewhere/libfabric.so.9")});
  const ProcessResult synced = Run({"sync", "--from", pack});
  EXPECT_THAT(synced, ExitsWith(0, "(proven on"));
  EXPECT_THAT(synced.output,
              HasSubstr("librccl-net.so cannot load: libfabric.so.9"));
}

TEST_F(ReleaseTest, AnSdkGoesBeforeTheCallersPaths) {
  const Path pack = Pack();
  ASSERT_THAT(Run({"sync", "--from", pack}), ExitsWith(0));
  for (const char* name : {"PATH", "ROCM_PATH", "CMAKE_PREFIX_PATH"}) {
    EXPECT_FALSE(EnvOf(root_).contains(name)) << name;
  }
  ASSERT_THAT(Shell("cp -a " + Sdk(pack).string() + "/. " + pack.string()),
              ExitsWith(0));
  ASSERT_THAT(Run({"sync", "--from", pack}), ExitsWith(0));
  const std::string tree = RealOrSame(root_ / "rocblas/current");
  environment_["CMAKE_PREFIX_PATH"] = environment_["HIP_PATH"] = "/theirs";
  const std::string show =
      "hipcc; ls -d $ROCM_PATH; echo $HIP_PATH $CMAKE_PREFIX_PATH";
  const std::string shown =
      absl::StrCat("our hipcc\n", tree, "\n", tree, " ", tree, ":/theirs\n");
  EXPECT_EQ(Run({"exec", "--", "sh", "-c", show}).output, shown);
  EXPECT_EQ(Shell("eval \"$(gfxdepot env --root root)\"; " + show).output,
            shown);
  // A service would lose its own.
  const std::string file = "\n" + Run({"env", "--format", "systemd"}).output;
  EXPECT_THAT(file, HasSubstr("\nROCM_PATH="));
  EXPECT_THAT(file, Not(HasSubstr("\nPATH=")));
}

TEST_F(ReleaseTest, ExecRefusesOnlyWhereItSeesGpusAndServesNone) {
  ASSERT_THAT(Run({"sync", "--from", Pack()}), ExitsWith(0));
  const Arguments show = {"exec", "--", "sh", "-c",
                          "echo as $HSA_OVERRIDE_GFX_VERSION."};
  ASSERT_OK(host_.ReplaceGpus({"gfx908"}));
  EXPECT_THAT(Run(show), ExitsWith(3, "serves no GPU in sight (gfx908)"));
  EXPECT_THAT(Run({"env", "--json"}), ExitsWith(3, "NOTHING_FITS"));
  ASSERT_OK(host_.ReplaceGpus({"gfx908", "gfx1030"}));
  EXPECT_EQ(EnvOf(root_)["ROCR_VISIBLE_DEVICES"], "1");
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  EXPECT_THAT(Run(show), ExitsWith(0, "as 10.3.0."));
  EXPECT_THAT(Run(show).errors, HasSubstr("is not proven on gfx1031"));
  ASSERT_OK(host_.ReplaceGpus({}));
  EXPECT_THAT(Run(show), ExitsWith(0, "as ."));
}

class OldTreeTest : public ReleaseFixture {
 protected:
  OldTreeTest() {
    for (const int release : {1, 2, 3}) {
      EXPECT_THAT(Run({"sync", "--from", last_ = Pack({release})}),
                  ExitsWith(0));
      trees_.push_back(RealOrSame(root_ / "rocblas/current"));
    }
  }

  Path last_;
  std::vector<Path> trees_;
};

TEST_F(OldTreeTest, StaysForAWeekAfterItLeftService) {
  const auto left = [&](const std::string& ago) {
    return Shell(absl::StrCat(
        R"(sed -i -E "/leave_times/,/}/s/\"20[0-9T:.-]+Z\"/\"$(date -ud ')",
        ago,
        R"( ago' +%FT%TZ)\"/" root/.gfxdepot/state.json
           gfxdepot sync --root root --from )",
        last_.string()));
  };
  ASSERT_THAT(left("167 hours"), ExitsWith(0));
  EXPECT_TRUE(Exists(trees_[0] / "lib/librocblas.so.0"));
  ASSERT_THAT(left("169 hours"), ExitsWith(0));
  EXPECT_FALSE(Exists(trees_[0]));
  EXPECT_TRUE(Exists(trees_[1]));
}

TEST_F(OldTreeTest, TheRootRemembersAnotherTime) {
  ASSERT_THAT(Run({"sync", "--from", last_, "--keep-old", "0"}), ExitsWith(0));
  EXPECT_FALSE(Exists(trees_[0]));
  ASSERT_THAT(Run({"sync", "--from", Pack({4})}), ExitsWith(0, "keep-old 0"));
  EXPECT_FALSE(Exists(trees_[1]));
}

TEST_F(OldTreeTest, GoesSoonerWithANoteWhenSpaceIsShort) {
  const ProcessResult synced =
      Run({"sync", "--from", Pack({4}), "--min-free", "999999999"});
  EXPECT_THAT(synced, ExitsWith(1, "the old tree " + trees_[0].string() +
                                       " was removed"));
  EXPECT_FALSE(Exists(trees_[0]));
  EXPECT_TRUE(Exists(trees_[1]));
  EXPECT_THAT(VersionInUse(), StartsWith("0.3"));
}

}  // namespace
}  // namespace gfxdepot::tests
