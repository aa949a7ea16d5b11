#include <string>

#include "artifact/output/tar_export.h"
#include "artifact/output/zip_export.h"
#include "artifact/test_base.h"
#include "os/process.h"

namespace gfxdepot::artifact {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class CompactionTest : public ArtifactTest {
 protected:
  // Unpacks the layer for one processor into `layer_`.
  PackStats Layer() {
    PackStats stats = WriteTar(Cut::For(Publish(), {"gfx1030"}), *spool_,
                               At("a.tar"), {.prefix = "/usr"})
                          .value();
    EXPECT_OK(RemoveTree(layer_));
    EXPECT_OK(MakeFolders(layer_));
    EXPECT_EQ(RunProcess({{"tar", "-xf", At("a.tar"), "-C", layer_,
                           "--strip-components=1"}})
                  ->exit_code,
              0);
    return stats;
  }

  uint64_t SizeIn(const Path& top) const {
    return ExamineTarget(top / library_)->size;
  }

  const Path layer_ = At("layer");
  const std::string library_ = "lib/libdemo.so.1.0";
  const Names targets_ = {"gfx900",  "gfx906",  "gfx90a",
                          "gfx1030", "gfx1100", "gfx1101"};
};

TEST_F(CompactionTest, ALibraryLosesItsHolesAndKeepsItsCodeAndItsAddresses) {
  const auto symbols = [&](const Path& top) {
    return RunProcess({{"nm", "-D", top / library_}})->output;
  };
  ASSERT_OK(
      fixtures::WriteLibrary(upload_, {.targets = targets_, .bundles = 3}));
  EXPECT_THAT(Layer().notes, IsEmpty());
  EXPECT_LT(SizeIn(layer_), SizeIn(upload_) / 2);
  EXPECT_THAT(symbols(upload_), HasSubstr(" T "));
  EXPECT_EQ(symbols(layer_), symbols(upload_));
  const v1::ArtifactSummary compact = Read(layer_).summary;
  EXPECT_THAT(ProblemsOf(compact), IsEmpty());
  ASSERT_THAT(TargetsOf(compact), ElementsAre("gfx1030"));
  EXPECT_EQ(compact.targets(0).size(),
            Read(Install({"gfx1030"})).summary.targets(0).size());
}

TEST_F(CompactionTest, AZipGetsTheSame) {
  ASSERT_OK(
      fixtures::WriteLibrary(upload_, {.targets = targets_, .bundles = 3}));
  Layer();
  const Manifest manifest = Publish();
  ASSERT_OK(WriteZip(manifest, Cut::For(manifest, {"gfx1030"}), *spool_,
                     At("a.zip")));
  EXPECT_EQ(Read(At("a.zip")).summary.id(), Read(layer_).summary.id());
}

TEST_F(CompactionTest, ALibraryWhosePointersAreNotKnownStaysWholeWithANote) {
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.targets = targets_}));
  std::string bytes = ReadFile(upload_ / library_).value();
  // ET_EXEC: its pointers have no relocations to be found by.
  bytes[16] = 2;
  Put(library_, bytes);
  EXPECT_THAT(Layer().notes, ::testing::Contains(HasSubstr(library_)));
  EXPECT_TRUE(ReadFile(layer_ / library_).value() ==
              ReadFile(Install({"gfx1030"}) / library_).value());
}

}  // namespace
}  // namespace gfxdepot::artifact
