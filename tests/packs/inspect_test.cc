// `inspect` and `key create`, as a publisher runs them.

#include <sys/stat.h>

#include "artifact/signature.h"
#include "proto/key.pb.h"
#include "testing/packs/archive_writer.h"
#include "testing/packs/library_writer.h"
#include "testing/packs/tensile_writer.h"
#include "tests/harness/program.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

class InspectTest : public ::testing::Test {
 protected:
  std::string At(const std::string& name) const {
    return folder_.path() / name;
  }

  const TempFolder folder_ = TempFolder::Create().value();
};

TEST_F(InspectTest, ShowsAWindowsPackToPeopleAndToPrograms) {
  ASSERT_OK(fixtures::WriteLibraryArchive(At("rocm gfx1103.7z"),
                                          {.name = "rocblas",
                                           .os = "windows",
                                           .oversized_kernel = true,
                                           .tensile_pack = true}));
  const ProcessResult text = RunGfxdepot({"inspect", At("rocm gfx1103.7z")});
  EXPECT_THAT(text, ExitsWith(0, "HIP 6"));
  EXPECT_THAT(text.output,
              HasSubstr("1 of the 5 gfx1100 kernels cannot launch"));
  const auto summary = OutputOf<v1::ArtifactSummary>(
      RunGfxdepot({"inspect", At("rocm gfx1103.7z"), "--json"}));
  EXPECT_EQ(summary.name() + " " + summary.os(), "rocblas windows");
  EXPECT_EQ(summary.targets_size(), 2);
}

TEST_F(InspectTest, ALostTargetIsAWarningUnlessItIsExpected) {
  ASSERT_OK(fixtures::WriteLazyPack(At("library"), {"gfx1030", "gfx1100"}));
  ASSERT_OK(RemoveTree(At("library/TensileLibrary_Type_SS_gfx1100.co")));
  const ProcessResult lenient = RunGfxdepot({"inspect", At("library")});
  EXPECT_THAT(lenient,
              ExitsWith(0, "TensileLibrary_Type_SS_gfx1100.co is missing"));
  EXPECT_THAT(lenient.output, HasSubstr("--rocm VERSION"));
  const ProcessResult strict =
      RunGfxdepot({"inspect", At("library"), "--expect-targets",
                   "gfx1030,gfx1100", "--json"});
  EXPECT_THAT(strict, ExitsWith(7, "rocblas lacks gfx1100"));
  EXPECT_EQ(OutputOf<v1::ArtifactSummary>(strict).problems(0).reason(),
            "UNMET_EXPECTED_TARGETS");
}

TEST_F(InspectTest, ATruncatedArchiveLeavesNothingBehind) {
  ASSERT_OK(
      fixtures::WriteLibraryArchive(At("a.tar"), {.filler_size = 10 << 20}));
  std::filesystem::resize_file(At("a.tar"), 9 << 20);
  ASSERT_OK(MakeFolders(At("tmp")));
  EXPECT_THAT(RunGfxdepot({"inspect", At("a.tar")}, {{"TMPDIR", At("tmp")}}),
              ExitsWith(7, "damaged or truncated"));
  EXPECT_THAT(ListFolder(At("tmp")), IsOkAndHolds(IsEmpty()));
}

TEST_F(InspectTest, ANameCannotDriveTheTerminal) {
  ASSERT_OK(fixtures::WriteArchive(At("a.tar"), {{"\x1B]0;title\a"}}));
  const ProcessResult result = RunGfxdepot({"inspect", At("a.tar")});
  EXPECT_THAT(result, ExitsWith(7, "control character"));
  EXPECT_THAT(result.output + result.errors, ::testing::Not(HasSubstr("\x1B")));
}

TEST_F(InspectTest, KeyCreateWritesAPairAndNeverReplacesOne) {
  const auto created = OutputOf<v1::CreatedKey>(
      RunGfxdepot({"key", "create", At("ci.key"), "--json"}));
  EXPECT_THAT(RunGfxdepot({"key", "create", At("ci.key")}),
              ExitsWith(1, "never replaced"));
  struct stat info{};
  ASSERT_EQ(stat(At("ci.key").c_str(), &info), 0);
  EXPECT_EQ(info.st_mode & 0777, 0600);
  ASSERT_OK_AND_ASSIGN(const auto key, artifact::LoadSigningKey(At("ci.key")));
  ASSERT_OK_AND_ASSIGN(const auto trusted,
                       artifact::LoadPublicKeys({created.public_key_file()}));
  EXPECT_EQ(key.Public().Fingerprint(), created.fingerprint());
  EXPECT_OK(artifact::CheckTrusted(Digest::Of(""), {key.Sign(Digest::Of(""))},
                                   trusted));
}

}  // namespace
}  // namespace gfxdepot::tests
