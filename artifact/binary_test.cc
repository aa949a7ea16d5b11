// What is read from libraries, bundles, code objects and kpack archives.

#include <cstring>

#include "absl/strings/str_replace.h"
#include "artifact/ingest/claims.h"
#include "artifact/ingest/installed.h"
#include "artifact/test_base.h"
#include "os/process.h"
#include "testing/packs/archive_writer.h"

namespace gfxdepot::artifact {
namespace {

using fixtures::BuildBinary;
using fixtures::BuildBundle;
using fixtures::BuildCodeObject;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

template <typename T>
void Overwrite(std::string& bytes, size_t offset, T value) {
  std::memcpy(bytes.data() + offset, &value, sizeof value);
}

class BinaryTest : public ArtifactTest {
 protected:
  void PutKpackLibrary() {
    ASSERT_OK(
        fixtures::Put(At("marker"), fixtures::KpackMarker("lib/libdemo.so.1")));
    Put("lib/libdemo.so.1", BuildBinary({.targets = {}}).value());
    ASSERT_OK_AND_ASSIGN(
        const ProcessResult added,
        RunProcess({{"llvm-objcopy-22", "--add-section",
                     ".rocm_kpack_ref=" + At("marker").string(),
                     upload_ / "lib/libdemo.so.1"}}));
    ASSERT_EQ(added.exit_code, 0) << added.errors;
  }

  void PutKpack(const std::string& target, int bundles, bool compressed) {
    Put(".kpack/blas_lib_" + target + ".kpack",
        fixtures::BuildKpack("lib/libdemo.so.1", bundles, {target}, compressed)
            .value());
  }
};

TEST_F(BinaryTest, ReadsAnElfLibrary) {
  ASSERT_OK(fixtures::WriteLibrary(
      upload_, {.version = "4.4",
                .targets = {"gfx1030", "gfx90a:xnack+", "gfx90a:xnack-"},
                .code_object_version = 5,
                .bundles = 2}));
  const v1::ArtifactSummary summary = Inspect();
  EXPECT_THAT(ProblemsOf(summary), IsEmpty());
  EXPECT_EQ(summary.name() + " " + summary.version(), "demo 4.4");
  EXPECT_EQ(summary.os() + " " + summary.cpu(), "linux x86_64");
  EXPECT_THAT(TargetsOf(summary),
              ElementsAre("gfx90a:xnack-", "gfx90a:xnack+", "gfx1030"));
  EXPECT_EQ(summary.targets(0).code_object_version(), 5);
  EXPECT_EQ(summary.libraries(0).binary_path(), "lib/libdemo.so.4.4");
  EXPECT_EQ(summary.needs().hip_major(), 6);
  EXPECT_EQ(summary.needs().glibc(), "2.2.5");
  EXPECT_THAT(summary.needs().libraries(),
              ElementsAre("libamdhip64.so.6", "libc.so.6"));
}

TEST_F(BinaryTest, ADllsImportsGiveItsHip) {
  for (const int major : {5, 6, 7}) {
    Put("rocrand.dll",
        BuildBinary({.os = "windows", .hip_major = major}).value());
    const v1::ArtifactSummary summary = Read(upload_ / "rocrand.dll").summary;
    EXPECT_EQ(summary.name() + " " + summary.os(), "rocrand windows");
    EXPECT_EQ(summary.needs().hip_major(), major);
    EXPECT_THAT(TargetsOf(summary), ElementsAre("gfx1030", "gfx1100"));
  }
}

TEST_F(BinaryTest, ASignedDllStaysWhole) {
  for (const int version : {0, 3}) {
    std::string dll =
        BuildBinary({.os = "windows", .compressed_version = version}).value();
    Put("demo.dll", dll);
    EXPECT_NE(Cut::For(Publish(), {"gfx1030"}), Cut::Whole(Publish()));
    constexpr size_t kCertificatesSize = 24 + 112 + 4 * 8 + 4;
    Overwrite(dll, dll.find({"PE\0\0", 4}) + kCertificatesSize, uint32_t{8});
    Put("demo.dll", dll);
    EXPECT_EQ(Cut::For(Publish(), {"gfx1030"}), Cut::Whole(Publish()));
  }
}

TEST_F(BinaryTest, ABundledHipMeetsTheNeed) {
  ASSERT_OK(fixtures::WriteLibrary(upload_));
  ASSERT_OK(fixtures::WriteLibrary(
      upload_, {.name = "amdhip64", .version = "6.4.1", .targets = {}}));
  const v1::ArtifactSummary summary = Inspect();
  EXPECT_EQ(summary.name(), "demo");
  EXPECT_EQ(summary.needs().bundled_hip_path(), "lib/libamdhip64.so.6.4.1");
  EXPECT_THAT(summary.needs().libraries(), Not(Contains("libamdhip64.so.6")));
}

TEST_F(BinaryTest, ABundleOfVersion1EndsWithItsStream) {
  const std::string plain = BuildBundle({"gfx1030", "gfx1100"}).value();
  std::string header("CCOB\1\0\0\0", 8);
  header.resize(20);
  Overwrite(header, 8, static_cast<uint32_t>(plain.size()));
  std::string first = header + fixtures::Deflate(plain);
  first.resize(8192);
  Put("kernels.hsaco", first + BuildBundle({"gfx900"}).value());
  const v1::ArtifactSummary summary = Inspect();
  EXPECT_THAT(TargetsOf(summary), ElementsAre("gfx900", "gfx1030", "gfx1100"));
  EXPECT_EQ(summary.targets(1).compressed_bundle_version(), 1);
}

TEST_F(BinaryTest, ATargetMustBeInEveryBundle) {
  std::string binary = BuildBinary({.bundles = 2}).value();
  binary.replace(binary.rfind("hipv4-amdgcn-amd-amdhsa--gfx1100"), 16,
                 "another-vendor's");
  Put("libdemo.so", binary);
  EXPECT_THAT(TargetsOf(Inspect()), ElementsAre("gfx1030"));
  EXPECT_THAT(ProblemsOf(Inspect()), ElementsAre("MISSING_CODE gfx1100"));
}

TEST_F(BinaryTest, ARelabelledEntryIsNoTarget) {
  Put("libdemo.so",
      absl::StrReplaceAll(BuildBinary({}).value(),
                          {{"hipv4-amdgcn-amd-amdhsa--gfx1100",
                            "hipv4-amdgcn-amd-amdhsa--gfx1103"}}));
  EXPECT_THAT(TargetsOf(Inspect()), ElementsAre("gfx1030"));
  EXPECT_THAT(ProblemsOf(Inspect()), ElementsAre("BAD_CODE gfx1103"));
}

TEST_F(BinaryTest, LooseCodeCountsByItsBytesAndNeedsARelease) {
  Put("gemm_gfx1031.co", BuildCodeObject("gfx1030").value());
  const v1::ArtifactSummary summary = Inspect();
  EXPECT_THAT(TargetsOf(summary), ElementsAre("gfx1030"));
  EXPECT_THAT(ProblemsOf(summary), ElementsAre("NAME_MISMATCH"));
  EXPECT_TRUE(Exists(Install({"gfx1030"}) / "gemm_gfx1031.co"));
  EXPECT_EQ(summary.os(), "");
  EXPECT_EQ(ReasonOf(CheckPublishable(summary)), "ROCM_VERSION_NEEDED");
  EXPECT_OK(CheckPublishable(Inspect({.rocm_version = "6.2.4"})));
}

TEST_F(BinaryTest, AnUnknownProcessorIsNamedByItsMetadata) {
  std::string code = absl::StrReplaceAll(BuildCodeObject("gfx1030").value(),
                                         {{"gfx1030", "gfx1490"}});
  Overwrite(code, 48, uint8_t{0xEE});
  Put("kernel.co", code);
  EXPECT_THAT(TargetsOf(Inspect()), ElementsAre("gfx1490"));
}

TEST_F(BinaryTest, CountsKernelsThatNeedTheLargeRegisterFile) {
  Put("libdemo.so", BuildBinary({.oversized_kernel = true}).value());
  const v1::TargetCode code = Inspect().targets(1);
  EXPECT_EQ(code.kernel_count(), 2);
  EXPECT_EQ(code.oversized_kernel_count(), 1);
  EXPECT_THAT(code.oversized_kernel_names(), ElementsAre("hog"));
}

TEST_F(BinaryTest, ChecksExpectedTargets) {
  Put("libdemo.so",
      BuildBinary({.targets = {"gfx1030", "gfx11-generic"}}).value());
  EXPECT_THAT(ProblemsOf(Inspect({.expect_targets = {"GFX1030;gfx1103"}})),
              IsEmpty());
  EXPECT_THAT(
      CheckNoFatalProblem(Inspect({.expect_targets = {"gfx1030,gfx1201"}})),
      StatusIs(absl::StatusCode::kDataLoss,
               ::testing::EndsWith("demo lacks gfx1201")));
  EXPECT_THAT(Ingest(upload_, {.expect_targets = {"gfx110X"}}, *spool_),
              StatusIs(absl::StatusCode::kInvalidArgument));
}

TEST_F(BinaryTest, ALibraryWithoutDeviceCodeIsRefused) {
  Put("libdemo.so", BuildBinary({.targets = {}}).value());
  EXPECT_THAT(ProblemsOf(Inspect()), ElementsAre("NO_USABLE_TARGET"));
}

TEST_F(BinaryTest, ALibraryForAnotherSystemIsNotCounted) {
  ASSERT_OK(fixtures::WriteLibrary(upload_));
  Put("other.dll", BuildBinary({.os = "windows"}).value());
  EXPECT_EQ(Inspect().os(), "linux");
  EXPECT_THAT(ProblemsOf(Inspect()), ElementsAre("OTHER_SYSTEM"));
}

TEST_F(BinaryTest, ALibraryFindsItsCodeInKpackArchives) {
  PutKpackLibrary();
  EXPECT_THAT(ProblemsOf(Inspect()),
              ElementsAre("NO_USABLE_TARGET", "MISSING_KPACK"));
  PutKpack("gfx1030", 2, /*compressed=*/false);
  PutKpack("gfx90a:xnack-", 2, /*compressed=*/true);
  PutKpack("gfx1100", 1, /*compressed=*/true);
  const v1::ArtifactSummary summary = Inspect();
  EXPECT_THAT(TargetsOf(summary), ElementsAre("gfx90a:xnack-", "gfx1030"));
  EXPECT_THAT(ProblemsOf(summary), ElementsAre("MISSING_CODE gfx1100"));
  EXPECT_THAT(ListFolder(Install({"gfx90a"}) / ".kpack"),
              IsOkAndHolds(ElementsAre("blas_lib_gfx90a:xnack-.kpack")));
}

TEST_F(BinaryTest, AHostPackageGoesWithItsDevicePackages) {
  std::vector<Source> sources;
  const auto pack = [&](const std::string& name) {
    ASSERT_OK(fixtures::WriteArchive(At(name), *fixtures::MembersOf(upload_)));
    ASSERT_OK(RemoveTree(upload_));
    sources.push_back({At(name), name});
  };
  PutKpack("gfx1030", 1, /*compressed=*/true);
  pack("gfx1030.whl");
  PutKpackLibrary();
  pack("host.whl");
  PutKpack("gfx1100", 1, /*compressed=*/true);
  pack("gfx1100.tar.gz");
  const v1::ArtifactSummary all = Ingest(sources, {}, *spool_).value().summary;
  EXPECT_THAT(ProblemsOf(all), IsEmpty());
  EXPECT_THAT(TargetsOf(all), ElementsAre("gfx1030", "gfx1100"));
}

TEST_F(BinaryTest, KpackArchivesAreReadAloneButPublishedWithTheirLibrary) {
  PutKpack("gfx1100", 1, /*compressed=*/true);
  const v1::ArtifactSummary alone = Inspect({.rocm_version = "7.12"});
  EXPECT_EQ(alone.name() + "/" + alone.os(), "demo/");
  EXPECT_THAT(TargetsOf(alone), ElementsAre("gfx1100"));
  EXPECT_EQ(ReasonOf(CheckPublishable(alone)), "KPACK_WITHOUT_LIBRARY");

  PutKpackLibrary();
  Put(".kpack/tests.kpack",
      fixtures::BuildKpack("bin/tests", 1, {"gfx942"}, true).value());
  const v1::ArtifactSummary both = Inspect();
  EXPECT_OK(CheckPublishable(both));
  EXPECT_TRUE(both.libraries(0).in_kpack());
  EXPECT_THAT(TargetsOf(both), ElementsAre("gfx1100"));
  EXPECT_THAT(ProblemsOf(both), ElementsAre("KPACK_WITHOUT_LIBRARY"));
}

TEST_F(BinaryTest, AKpackArchiveIsCutByItsCodeWhateverItsName) {
  PutKpackLibrary();
  const auto kpack = [](const Names& targets, bool compressed) {
    return fixtures::BuildKpack("lib/libdemo.so.1", 2, targets, compressed)
        .value();
  };
  for (const bool compressed : {false, true}) {
    Put(".kpack/blas_gfx110X.kpack", kpack({"gfx1100", "gfx1101"}, compressed));
    Put(".kpack/blas_cdna.kpack", kpack({"gfx942"}, compressed));
    ASSERT_OK(CheckClaims(Publish(), *spool_));
    const Path cut = Install({"gfx1101"});
    EXPECT_THAT(ListFolder(cut / ".kpack"),
                IsOkAndHolds(ElementsAre("blas_gfx110X.kpack")));
    EXPECT_THAT(TargetsOf(Read(cut).summary), ElementsAre("gfx1101"));
    EXPECT_THAT(ProblemsOf(Read(cut).summary), IsEmpty());
  }
}

TEST_F(BinaryTest, AFailedDownloadInALibrarysPlaceIsNamed) {
  ASSERT_OK(fixtures::WriteLazyPack(upload_ / "rocblas/library", {"gfx1030"}));
  for (const auto& [content, cause] :
       {std::pair("version https://git-lfs.github.com/spec/v1\r\n", "Git LFS"),
        {"\n<!DOCTYPE html>", "HTML"},
        {"", "empty"}}) {
    for (const char* name : {"rocblas.dll", "librocblas.so.4"}) {
      Put(name, content);
      const v1::ArtifactSummary summary = Inspect();
      ASSERT_THAT(ProblemsOf(summary),
                  ElementsAre("NO_USABLE_TARGET", "DAMAGED_FILE"));
      EXPECT_THAT(summary.problems(1).message(), ::testing::HasSubstr(cause));
      ASSERT_OK(RemoveTree(upload_ / name));
    }
  }
}

TEST_F(BinaryTest, ReadsAnInstalledLibraryWithOrWithoutItsPack) {
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.name = "rocblas"}));
  ASSERT_OK(fixtures::WriteLazyPack(At("kernels"), {"gfx1100"}));
  const Path binary = upload_ / "lib/librocblas.so.1";
  ASSERT_OK_AND_ASSIGN(const InstalledBinary read, ReadInstalledBinary(binary));
  EXPECT_EQ(read.name, "rocblas");
  EXPECT_EQ(read.hip_major, 6);
  const auto has_id = [](const char* id) {
    return ::testing::Property(&v1::TargetCode::id, id);
  };
  InstalledCodeReader reader(Depth::kHeaders);
  EXPECT_THAT(reader.ReadCode(binary, read.name, {})->library.targets(),
              ElementsAre(has_id("gfx1030"), has_id("gfx1100")));
  EXPECT_THAT(reader.ReadKernels(At("kernels"), read.name)->targets(),
              ElementsAre(has_id("gfx1100")));
  EXPECT_THAT(
      ReadInstalledBinary(At("kernels/TensileLibrary_lazy_gfx1100.dat")),
      StatusIs(absl::StatusCode::kNotFound));
}

}  // namespace
}  // namespace gfxdepot::artifact
