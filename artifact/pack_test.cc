// Tensile packs in every layout, and what can be wrong with them.

#include "artifact/test_base.h"

namespace gfxdepot::artifact {
namespace {

namespace fs = std::filesystem;
using fixtures::BuildCodeObject;
using fixtures::TensileData;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Starts with rocblas.dll and a lazy pack, for gfx1030 and gfx1100.
class PackTest : public ArtifactTest {
 protected:
  void SetUp() override {
    ASSERT_OK(fixtures::WriteLibrary(
        upload_, {.name = "rocblas", .os = "windows", .tensile_pack = true}));
  }

  // Leaves kernels alone, for these targets, in `folder`.
  void Restart(const std::string& folder, const Names& targets) {
    fs::remove_all(upload_);
    ASSERT_OK(fixtures::WriteLazyPack(upload_ / folder, targets));
  }

  void Link(const std::string& name, const std::string& target) {
    fs::remove(pack_ / name);
    fs::create_symlink(target, pack_ / name);
  }

  void ExpectFound(const Names& targets, const Names& problems) {
    const v1::ArtifactSummary summary = Inspect();
    EXPECT_EQ(TargetsOf(summary), targets);
    EXPECT_EQ(ProblemsOf(summary), problems) << summary.DebugString();
  }

  const Path pack_ = upload_ / "library";
};

TEST_F(PackTest, ADllAndItsFolderAreOneLibrary) {
  ExpectFound({"gfx1030", "gfx1100"}, {});
  const v1::ArtifactSummary summary = Inspect();
  ASSERT_EQ(summary.libraries_size(), 1);
  EXPECT_EQ(summary.libraries(0).binary_path(), "rocblas.dll");
  EXPECT_EQ(summary.libraries(0).kernels_path(), "library");
}

TEST_F(PackTest, TheBinaryAndThePackMustBothHaveATarget) {
  fs::remove_all(pack_);
  ExpectFound({"gfx1030", "gfx1100"}, {"MISSING_PACK"});
  ASSERT_OK(fixtures::WriteLazyPack(pack_, {"gfx1030", "gfx900"}));
  ExpectFound({"gfx1030"}, {"MISSING_KERNELS gfx1100", "MISSING_CODE gfx900"});
}

TEST_F(PackTest, ABinaryWithoutCodeCountsByItsPack) {
  Put("rocblas.dll",
      fixtures::BuildBinary({.targets = {}, .os = "windows"}).value());
  ExpectFound({"gfx1030", "gfx1100"}, {});
  EXPECT_EQ(Inspect().os(), "windows");
}

TEST_F(PackTest, GenericCodeInTheBinaryServesThePacksProcessors) {
  Put("rocblas.dll",
      fixtures::BuildBinary(
          {.targets = {"gfx1030", "gfx11-generic"}, .os = "windows"})
          .value());
  ExpectFound({"gfx1030", "gfx1100"}, {});
  EXPECT_THAT(TargetsOf(Read(Install({"gfx1100"})).summary),
              ElementsAre("gfx1100"));
}

TEST_F(PackTest, ABackupOfTheBinaryAddsNoTarget) {
  const std::string old =
      fixtures::BuildBinary({.targets = {"gfx900"}, .os = "windows"}).value();
  for (const char* name :
       {"rocblas - Copy.dll", "rocblas.dll.bak", "old/rocblas.dll"}) {
    Put(name, old);
  }
  ExpectFound({"gfx1030", "gfx1100"}, {"MISSING_PACK"});
}

TEST_F(PackTest, ATruncatedBinaryLeavesNothing) {
  fs::resize_file(upload_ / "rocblas.dll", 5000);
  ExpectFound({}, {"NO_USABLE_TARGET", "DAMAGED_FILE"});
}

TEST_F(PackTest, AMissingShardRemovesItsTargetAlone) {
  fs::remove(pack_ / "TensileLibrary_Type_SS_gfx1100.dat");
  ExpectFound({"gfx1030"}, {"MISSING_SHARD gfx1100"});
}

TEST_F(PackTest, OnlyAShardWithSolutionsNeedsCode) {
  fs::remove(pack_ / "TensileLibrary_Type_SS_gfx1100.co");
  ExpectFound({"gfx1030"}, {"MISSING_SHARD gfx1100"});
  Put("library/TensileLibrary_Type_SS_gfx1100.dat", TensileData(false));
  ExpectFound({"gfx1030", "gfx1100"}, {});
  fs::remove(pack_ / "TensileLibrary_Type_DD_fallback_gfx1030.hsaco");
  ExpectFound({"gfx1100"}, {"MISSING_SHARD gfx1030"});
}

TEST_F(PackTest, AMissingSharedShardLeavesNothing) {
  fs::remove(pack_ / "TensileLibrary_Type_DD_fallback.dat");
  ExpectFound({}, {"NO_USABLE_TARGET", "MISSING_SHARD gfx1030",
                   "MISSING_SHARD gfx1100"});
}

TEST_F(PackTest, ATargetNeedsItsIndexAndItsHelperKernels) {
  fs::remove(pack_ / "Kernels.so-000-gfx1030.hsaco");
  ExpectFound({"gfx1100"}, {"MISSING_KERNELS gfx1030"});
  fs::remove(pack_ / "TensileLibrary_lazy_gfx1030.dat");
  ExpectFound({"gfx1100"}, {"MISSING_INDEX gfx1030"});
}

TEST_F(PackTest, AnyTruncatedFileRemovesItsTarget) {
  for (const char* name :
       {"TensileLibrary_lazy_gfx1100.dat", "TensileLibrary_Type_SS_gfx1100.dat",
        "TensileLibrary_Type_SS_gfx1100.co", "Kernels.so-000-gfx1100.hsaco"}) {
    for (const uint64_t size : {fs::file_size(pack_ / name) - 1, uint64_t{0}}) {
      fs::resize_file(pack_ / name, size);
      ExpectFound({"gfx1030"}, {"DAMAGED_FILE gfx1100"});
    }
    SetUp();
  }
}

TEST_F(PackTest, ANameMustAgreeWithTheCode) {
  Put("library/TensileLibrary_Type_SS_gfx1100.co",
      BuildCodeObject("gfx1030").value());
  ExpectFound({"gfx1030"}, {"NAME_MISMATCH gfx1100"});
}

TEST_F(PackTest, AnotherProcessorsIndexDoesNotCount) {
  fs::copy(pack_ / "TensileLibrary_lazy_gfx1030.dat",
           pack_ / "TensileLibrary_lazy_gfx1031.dat");
  Link("TensileLibrary_lazy_gfx1032.dat", "TensileLibrary_lazy_gfx1030.dat");
  ExpectFound({"gfx1030", "gfx1100"},
              {"RENAMED_INDEX gfx1031", "RENAMED_INDEX gfx1032"});
}

TEST_F(PackTest, ADanglingLinkCostsOnlyItsOwnTarget) {
  Link("Kernels.so-000-gfx1100.hsaco", "gone");
  Link("notes", "gone");
  ExpectFound({"gfx1030"}, {"DANGLING_LINK gfx1100", "DANGLING_LINK"});
}

TEST_F(PackTest, AnEmptyVariantCountsAgainstThoseWhoLoadIt) {
  Restart("library", {"gfx90a:xnack-", "gfx90a:xnack+", "gfx1030"});
  ExpectFound({"gfx90a:xnack-", "gfx90a:xnack+", "gfx1030"}, {});
  Put("library/Kernels.so-000-gfx90a-xnack-.hsaco",
      BuildCodeObject("gfx90a:xnack-", /*empty=*/true).value());
  ExpectFound({"gfx90a:xnack+", "gfx1030"}, {"EMPTY_VARIANT gfx90a:xnack-"});
  Put("library/Kernels.so-000-gfx90a.hsaco", BuildCodeObject("gfx90a").value());
  ExpectFound({"gfx90a:xnack-", "gfx90a:xnack+", "gfx1030"}, {"EMPTY_VARIANT"});
  Restart("library", {"gfx90a:xnack-", "gfx1030"});
  Put("library/Kernels.so-000-gfx90a.hsaco",
      BuildCodeObject("gfx90a", true).value());
  ExpectFound({"gfx1030"}, {"EMPTY_VARIANT gfx90a"});
}

TEST_F(PackTest, ASharedFileThatLacksTargetsIsAWarning) {
  Put("library/transform.hsaco", fixtures::BuildBundle({"gfx1030"}).value());
  ExpectFound({"gfx1030", "gfx1100"}, {"SHARED_FILE_LACKS_TARGETS"});
}

TEST_F(PackTest, ReadsTheMergedAndThePerArchLayouts) {
  fs::remove_all(pack_);
  for (const std::string name : {"gfx1030", "gfx1100"}) {
    Put("library/Kernels.so-000-" + name + ".hsaco",
        BuildCodeObject(name).value());
  }
  Put("library/TensileLibrary_gfx1030.co", BuildCodeObject("gfx1030").value());
  Put("library/TensileLibrary.yaml", "solutions: []");
  ExpectFound({"gfx1030", "gfx1100"}, {});
  fs::remove(pack_ / "TensileLibrary.yaml");
  Put("library/TensileLibrary.dat", TensileData(true, {"gfx1030"}));
  ExpectFound({"gfx1030", "gfx1100"}, {});
  Put("library/TensileLibrary_gfx1100.dat", TensileData(true, {"gfx1100"}));
  ExpectFound({"gfx1030"}, {"MISSING_SHARD gfx1100"});
}

TEST_F(PackTest, ReadsAFolderForEachProcessor) {
  Restart("library/gfx90a", {"gfx90a"});
  ASSERT_OK(fixtures::WriteLazyPack(pack_ / "gfx1100", {"gfx1100"}));
  ExpectFound({"gfx90a", "gfx1100"}, {});
  EXPECT_EQ(Inspect().libraries(0).kernels_path(), "library");
  EXPECT_THAT(ListFolder(Install({"gfx1100"}) / "library"),
              IsOkAndHolds(ElementsAre("gfx1100")));
  fs::create_directory(pack_ / "gfx90a-xnack-");
  ExpectFound({"gfx90a:xnack+", "gfx1100"}, {"EMPTY_VARIANT gfx90a:xnack-"});
}

TEST_F(PackTest, AFoldersLabelCutsNothing) {
  for (const char* label :
       {"gfx1100", "rocm.gfx1100.for.hip.6.2/library", "."}) {
    Restart(label, {"gfx1030", "gfx1100"});
    const v1::ArtifactSummary cut = Read(Install({"gfx1030"})).summary;
    EXPECT_THAT(TargetsOf(cut), ElementsAre("gfx1030")) << label;
    EXPECT_THAT(ProblemsOf(cut), IsEmpty()) << label;
  }
}

TEST_F(PackTest, ReadsDataAsZlib) {
  const Names names = ListFolder(pack_).value();
  for (const std::string& name : names) {
    if (!name.ends_with(".dat")) continue;
    Put("library/" + name + ".zlib",
        fixtures::Deflate(ReadFile(pack_ / name).value()));
    fs::remove(pack_ / name);
  }
  ExpectFound({"gfx1030", "gfx1100"}, {});
  fs::remove(pack_ / "TensileLibrary_Type_SS_gfx1100.dat.zlib");
  ExpectFound({"gfx1030"}, {"MISSING_SHARD gfx1100"});
}

TEST_F(PackTest, TellsHipblasltDataFromRocblasData) {
  Restart("library", {"gfx1030"});
  EXPECT_EQ(Inspect().name(), "rocblas");
  Put("library/extop_gfx1030.co", BuildCodeObject("gfx1030").value());
  EXPECT_EQ(Inspect().name(), "hipblaslt");
}

TEST_F(PackTest, SeveralLibrariesEachHaveTheirOwnTargets) {
  fs::remove_all(upload_);
  ASSERT_OK(fixtures::WriteLibrary(upload_,
                                   {.name = "rocblas", .tensile_pack = true}));
  ASSERT_OK(
      fixtures::WriteLibrary(upload_, {.name = "hipblaslt", .targets = {}}));
  ASSERT_OK(fixtures::WriteLazyPack(upload_ / "lib/hipblaslt/1.1/library",
                                    {"gfx1100"}));
  fs::copy(upload_ / "lib/librocblas.so.1.0", upload_ / "lib/librocblas.so");
  const v1::ArtifactSummary summary = Inspect();
  EXPECT_EQ(summary.name(), "rocm");
  ASSERT_EQ(summary.libraries_size(), 2);
  EXPECT_EQ(summary.libraries(0).binary_path(), "lib/libhipblaslt.so.1.0");
  EXPECT_THAT(TargetsOf(summary.libraries(0)), ElementsAre("gfx1100"));
  EXPECT_EQ(summary.libraries(1).kernels_path(), "lib/rocblas/library");
  EXPECT_THAT(TargetsOf(summary.libraries(1)),
              ElementsAre("gfx1030", "gfx1100"));
}

}  // namespace
}  // namespace gfxdepot::artifact
