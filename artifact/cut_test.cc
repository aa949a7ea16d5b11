#include <rapidcheck.h>

#include <algorithm>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "artifact/formats/scanners.h"
#include "artifact/ingest/claims.h"
#include "artifact/ingest/splitter.h"
#include "artifact/output/zip_export.h"
#include "artifact/test_base.h"
#include "os/process.h"

namespace gfxdepot::artifact {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Names PathsOf(const Cut& cut) {
  Names paths;
  for (const CutEntry& entry : cut.entries) paths.push_back(entry.path);
  return paths;
}

// The stored bytes of `pieces` that are not among `had`.
uint64_t NewBytes(const std::vector<Piece>& pieces,
                  const std::vector<Piece>& had) {
  uint64_t size = 0;
  for (const Piece& piece : pieces) {
    if (!std::ranges::count(had, piece)) size += piece.size;
  }
  return size;
}

// A plain bundle of these targets' code, each with `tails` appended in turn.
std::string Bundle(const Names& targets, const Names& tails, size_t alignment) {
  v1::CodeUnit unit;
  unit.add_entries()->set_id("host-x86_64-unknown-linux-gnu-");
  for (const std::string& target : targets) {
    unit.add_entries()->set_id("hipv4-amdgcn-amd-amdhsa--" + target);
  }
  std::string bytes = BundleTable(unit);
  const auto align = [&] {
    bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
  };
  for (size_t i = 0; i < targets.size(); ++i) {
    align();
    const std::string code =
        fixtures::BuildCodeObject(targets[i]).value() + tails[i];
    unit.mutable_entries(i + 1)->set_offset(bytes.size());
    unit.mutable_entries(i + 1)->set_size(code.size());
    bytes += code;
  }
  align();
  const std::string table = BundleTable(unit);
  return bytes.replace(0, table.size(), table);
}

using CutTest = ArtifactTest;

TEST_F(CutTest, LlvmSeesOnlyTheWantedCodeWithBothXnackVariants) {
  ASSERT_OK(fixtures::WriteLibrary(
      upload_, {.targets = {"gfx1030", "gfx90a:xnack+", "gfx90a:xnack-"},
                .bundles = 2}));
  const Path binary = Install({"gfx90a"}) / "lib/libdemo.so.1";
  ASSERT_OK_AND_ASSIGN(
      const ProcessResult listed,
      RunProcess({{"llvm-objdump-22", "--offloading", binary}}));
  EXPECT_EQ(listed.exit_code, 0) << listed.errors;
  EXPECT_THAT(listed.output,
              HasSubstr(".1.hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+"));
  EXPECT_THAT(listed.output,
              HasSubstr(".0.hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"));
  EXPECT_THAT(listed.output, Not(HasSubstr("gfx1030")));
}

TEST_F(CutTest, LeavesOutOtherProcessorsCodeAndTheLinksToIt) {
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.os = "windows"}));
  for (const std::string name : {"gfx1030", "gfx1100"}) {
    Put(name + ".co", fixtures::BuildCodeObject(name).value());
  }
  std::filesystem::create_symlink("gfx1100.co", upload_ / "default.co");
  const Manifest manifest = Publish();
  EXPECT_THAT(PathsOf(Cut::For(manifest, {"gfx1030"})),
              ElementsAre("demo.dll", "gfx1030.co"));
  EXPECT_EQ(manifest.data().format_version(), 1);
}

TEST_F(CutTest, DropsByNameOnlyCodeAndKnownData) {
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.tensile_pack = true}));
  const Names kept = {"include/amd_gfx1250_TDM.h",
                      "triton/amd/gfx1250.py",
                      "amdgcn/bitcode/isa_gfx942.bc",
                      "data/gfx942.db",
                      "lib/demo/library/notes_gfx1030.txt",
                      "share/miopen/db/gfx908.tn.model",
                      "share/miopen/db/gfx908_metadata.tn.model",
                      "share/miopen/db/gfx110060.HIP.fdb.txt",
                      "share/miopen/db/gfx1100_48.kdb",
                      "lib/aotriton.images/amd-gfx11xx/flash/a.aks2",
                      "lib/aotriton.images/amd-gfx110x/flash/a.aks2"};
  const Names dropped = {"share/miopen/db/gfx90878.db",
                         "share/miopen/db/gfx90a68.HIP.fdb.txt",
                         "share/miopen/db/gfx942130.db.txt",
                         "share/miopen/db/gfx942e4.kdb.bz2",
                         "share/MIOpen/db/gfx1030_36.db",
                         "lib/demo/library/hipblasltExtOpLibrary_gfx1030.dat",
                         "lib/aotriton.images/amd-gfx942/flash/a.aks2",
                         "lib/aotriton.images/amd-gfx115x/flash/a.aks2"};
  for (const Names* names : {&kept, &dropped}) {
    for (const std::string& name : *names) Put(name, name);
  }
  std::filesystem::create_symlink("gfx1250.py",
                                  upload_ / "triton/amd/gfx1251.py");
  const Path cut = Install({"gfx1100"});
  for (const std::string& name : kept) EXPECT_TRUE(Exists(cut / name)) << name;
  for (const std::string& name : dropped) {
    EXPECT_FALSE(Exists(cut / name)) << name;
  }
  EXPECT_TRUE(Exists(cut / "triton/amd/gfx1251.py"));
  EXPECT_FALSE(Exists(cut / "lib/aotriton.images/amd-gfx942"));
}

TEST_F(CutTest, GenericCodeKeepsTheDataOfItsMembers) {
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.targets = {"gfx11-generic"}}));
  Put("miopen/db/gfx1100_48.db", "1");
  Put("miopen/db/gfx90878.db", "2");
  EXPECT_THAT(ListFolder(Install({"gfx11-generic"}) / "miopen/db"),
              IsOkAndHolds(ElementsAre("gfx1100_48.db")));
}

TEST_F(CutTest, ComposableKernelsLibrariesArePartsOfMiopen) {
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.name = "MIOpen"}));
  for (const std::string name : {"gfx1030", "gfx1100"}) {
    ASSERT_OK(fixtures::WriteLibrary(
        upload_, {.name = "MIOpenCKGroupedConv_" + name, .targets = {name}}));
  }
  EXPECT_EQ(Inspect().libraries_size(), 1);
  EXPECT_THAT(
      ListFolder(Install({"gfx1100"}) / "lib"),
      IsOkAndHolds(ElementsAre("libMIOpen.so.1", "libMIOpen.so.1.0",
                               "libMIOpenCKGroupedConv_gfx1100.so.1",
                               "libMIOpenCKGroupedConv_gfx1100.so.1.0")));
}

TEST_F(CutTest, AManifestOfFormat1IsCutByNamesAlone) {
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.os = "windows"}));
  Put("gfx1250.py", "");
  Put("miopen/gfx90878.db", "");
  v1::ManifestData data = Publish().data();
  data.set_format_version(1);
  EXPECT_EQ(ReasonOf(Manifest::Parse(data.SerializeAsString()).status()),
            "BAD_MANIFEST");
  for (v1::FileEntry& entry : *data.mutable_files()) entry.clear_audience();
  EXPECT_THAT(
      PathsOf(Cut::For(Manifest::Parse(data.SerializeAsString()).value(),
                       {"gfx1030"})),
      ElementsAre("demo.dll", "miopen", "miopen/gfx90878.db"));
}

TEST_F(CutTest, GenericCodeStaysOnlyWhereItIsNeeded) {
  Put("a.co", Bundle({"gfx1100", "gfx11-generic"}, {"", ""}, 4096));
  EXPECT_THAT(TargetsOf(Read(Install({"gfx1100"})).summary),
              ElementsAre("gfx1100"));
  EXPECT_THAT(TargetsOf(Read(Install({"gfx1103"})).summary),
              ElementsAre("gfx11-generic"));
}

TEST_F(CutTest, OtherCodeTakesNoRoomOnDisk) {
  const std::string tail = fixtures::RandomBytes(1 << 20, "");
  Put("a.co", Bundle({"gfx1030", "gfx1100"}, {tail, ""}, 4096));
  const Cut cut = Cut::For(Publish(), {"gfx1100"});
  EXPECT_GT(cut.ApparentSize(), tail.size());
  struct stat info{};
  ASSERT_EQ(stat((Install({"gfx1100"}) / "a.co").c_str(), &info), 0);
  EXPECT_LT(cut.DiskSize(), 20'000);
  EXPECT_LT(info.st_blocks * 512, 200'000);
}

TEST_F(CutTest, AnInsertionCostsOnlyThePiecesAroundIt) {
  std::string tail = fixtures::RandomBytes(24 << 20, "first");
  const std::string later =
      Bundle({"gfx1030"}, {fixtures::RandomBytes(8 << 20, "")}, 4096);
  Put("a.co", Bundle({"gfx1030"}, {tail}, 4096) + later);
  const Manifest before = Publish();
  tail.insert(5'000'000, fixtures::RandomBytes(12'345, "more"));
  Put("a.co", Bundle({"gfx1030"}, {tail}, 4096) + later);
  const uint64_t changed = NewBytes(Publish().pieces(), before.pieces());
  EXPECT_GT(changed, 12'345);
  EXPECT_LT(changed, 4 << 20);
}

// Other boundaries would share no piece with what servers and hosts hold.
TEST(SplitterTest, PiecesEndWhereTheFirstReleaseEndedThem) {
  const std::string content = fixtures::RandomBytes(24 << 20, "first");
  std::vector<size_t> sizes;
  for (absl::string_view rest = content; !rest.empty();
       rest.remove_prefix(sizes.back())) {
    sizes.push_back(NextSplit(rest).size);
  }
  EXPECT_THAT(sizes,
              ElementsAre(2462364, 1099187, 1049154, 1405116, 1529327, 1397051,
                          1254643, 1295772, 1231768, 1440368, 1414824, 1254441,
                          1319476, 1503577, 1532062, 2761221, 1215473));
}

TEST_F(CutTest, ALibraryUnitIsLaidOutForAProgramsFolder) {
  ASSERT_OK(fixtures::WriteLibrary(upload_,
                                   {.tensile_pack = true, .filler_size = 9}));
  const Manifest manifest = Publish();
  ASSERT_OK_AND_ASSIGN(const Cut unit,
                       LibraryUnit(manifest, Cut::For(manifest, {"gfx1030"}),
                                   manifest.summary().libraries(0)));
  ASSERT_OK(WriteTree(unit, *spool_, At("program")));
  EXPECT_THAT(
      ListFolder(At("program")),
      IsOkAndHolds(ElementsAre("demo", "libdemo.so.1", "libdemo.so.1.0")));
  const v1::Library found = Read(At("program")).summary.libraries(0);
  EXPECT_EQ(found.kernels_path(), "demo/library");
  EXPECT_THAT(TargetsOf(found), ElementsAre("gfx1030"));
}

TEST_F(CutTest, APlainZipHoldsTheCutWithItsLinksAndModes) {
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.tensile_pack = true}));
  Put("bin/tööl", "");
  ASSERT_EQ(chmod((upload_ / "bin/tööl").c_str(), 0750), 0);
  const Manifest manifest = Publish();
  ASSERT_OK(WriteZip(manifest, Cut::For(manifest, {"gfx1100"}), *spool_,
                     At("out/a.zip")));
  EXPECT_EQ(Read(At("out/a.zip")).manifest.value().id(),
            Read(Install({"gfx1100"})).manifest.value().id());
  EXPECT_THAT(ListFolder(At("out")), IsOkAndHolds(ElementsAre("a.zip")));
}

TEST_F(CutTest, AZipForAProgramUnpacksOverItsFolder) {
  ASSERT_OK(fixtures::WriteLibrary(
      upload_ / "some folder",
      {.name = "rocblas", .os = "windows", .tensile_pack = true}));
  ASSERT_OK(
      fixtures::WriteLazyPack(upload_ / "hipblaslt/library", {"gfx1030"}));
  const Manifest manifest = Publish();
  for (const auto& [layout, folder] :
       {std::pair(ZipLayout::kHipSdk, "bin"),
        {ZipLayout::kOllama, "lib/ollama/rocm"}}) {
    ASSERT_OK(WriteZip(manifest, Cut::For(manifest, {"gfx1100"}), *spool_,
                       At("a.zip"), {.layout = layout, .notes = {"Set X=1."}}));
    const Manifest zipped = Read(At("a.zip")).manifest.value();
    ASSERT_EQ(zipped.summary().libraries_size(), 1);
    const v1::Library& library = zipped.summary().libraries(0);
    EXPECT_EQ(library.binary_path(), absl::StrCat(folder, "/rocblas.dll"));
    EXPECT_EQ(library.kernels_path(), absl::StrCat(folder, "/rocblas/library"));
    EXPECT_THAT(TargetsOf(library), ElementsAre("gfx1100"));
    ASSERT_OK(WriteTree(Cut::Whole(zipped), *spool_, At("unpacked")));
    EXPECT_THAT(ReadFile(At("unpacked/gfxdepot-README.txt")),
                IsOkAndHolds(HasSubstr("Set X=1.\r\n")));
  }
}

TEST_F(CutTest, KernelsAloneGetTheLayoutOfTheMachinesOs) {
  ASSERT_OK(fixtures::WriteLazyPack(upload_ / "library", {"gfx1030"}));
  const Manifest manifest = Publish();
  for (const auto& [os, folder] : {std::pair("linux", "lib/rocblas/library"),
                                   {"windows", "bin/rocblas/library"}}) {
    ASSERT_OK(WriteZip(manifest, Cut::Whole(manifest), *spool_, At("a.zip"),
                       {.layout = ZipLayout::kHipSdk, .os = os}));
    EXPECT_EQ(Read(At("a.zip")).summary.libraries(0).kernels_path(), folder);
  }
}

TEST_F(CutTest, AZipTakesTheLibrariesAndTheReleaseThatItIsGiven) {
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.name = "rocblas"}));
  ASSERT_OK(fixtures::WriteLibrary(upload_, {.name = "rocfft"}));
  Put("gfxdepot-README.txt", "of an earlier zip");
  const Manifest manifest = Publish();
  const ZipPart part = {manifest, Cut::Whole(manifest), {"rocblas"}};
  ASSERT_OK(WriteZip({part}, *spool_, At("a.zip"), {.always_note = true}));
  const Manifest plain = Read(At("a.zip")).manifest.value();
  EXPECT_EQ(plain.summary().libraries_size(), 2);
  ASSERT_OK(WriteTree(Cut::Whole(plain), *spool_, At("unpacked")));
  EXPECT_THAT(ReadFile(At("unpacked/gfxdepot-README.txt")),
              IsOkAndHolds(HasSubstr("Close the program")));

  const ZipOptions options = {.layout = ZipLayout::kOllama,
                              .release = gpu::ReleasesOf("ollama", "linux")[0]};
  ASSERT_OK(WriteZip({part}, *spool_, At("a.zip"), options));
  const v1::ArtifactSummary one = Read(At("a.zip")).summary;
  ASSERT_EQ(one.libraries_size(), 1);
  EXPECT_THAT(one.libraries(0).binary_path(),
              HasSubstr("lib/ollama/rocm_v7_2/librocblas"));
  EXPECT_THAT(WriteZip({part, part}, *spool_, At("a.zip"), options),
              StatusIs(absl::StatusCode::kFailedPrecondition));
}

TEST_F(CutTest, AZipThatFailsLeavesNothing) {
  ASSERT_OK(fixtures::WriteLibrary(upload_));
  const Manifest manifest = Publish();
  EXPECT_THAT(WriteZip(manifest, Cut::Whole(manifest),
                       *PieceSpool::Create().value(), At("out/a.zip")),
              StatusIs(absl::StatusCode::kNotFound));
  EXPECT_THAT(ListFolder(At("out")), IsOkAndHolds(IsEmpty()));
}

// Properties of the cut of a file of random bundles, for random processors.
class CutProperty : public ArtifactTest {
 protected:
  static int Pick(int from, int to) {
    return *rc::gen::resize(100, rc::gen::inRange(from, to + 1));
  }

  static Names SomeOf(const Names& all) {
    Names some = {all[Pick(0, all.size() - 1)]};
    for (const std::string& name : all) {
      if (name != some[0] && Pick(0, 1) == 1) some.push_back(name);
    }
    return some;
  }

  // Noise and zeros in turn, so that holes of all kinds occur.
  static std::string Tail() {
    std::string tail;
    for (int parts = Pick(0, 3); parts > 0; --parts) {
      tail += fixtures::RandomBytes(Pick(0, 3000), absl::StrCat(Pick(0, 3)));
      tail.append(Pick(0, 1) * Pick(60'000, 70'000), '\0');
    }
    return tail;
  }

  template <typename Property>
  void Check(Property property) {
    rc::detail::TestParams parameters;
    parameters.seed = 1103;
    parameters.maxSuccess = 40;
    const auto result = rc::detail::checkTestable(
        [&] {
          content_.clear();
          const size_t alignment = Pick(0, 1) == 1 ? 4096 : 1;
          for (int bundles = Pick(1, 3); bundles > 0; --bundles) {
            const Names targets =
                SomeOf({"gfx900", "gfx90a:xnack+", "gfx90a:xnack-", "gfx1030",
                        "gfx1100"});
            Names tails(targets.size());
            std::ranges::generate(tails, Tail);
            content_ += Bundle(targets, tails, alignment);
          }
          Put("a.co", content_);
          property(Publish());
        },
        rc::detail::TestMetadata(), parameters);
    std::ostringstream message;
    rc::detail::printResultMessage(result, message);
    EXPECT_TRUE(result.template is<rc::detail::SuccessResult>())
        << message.str();
  }

  std::string Written(const Cut& cut) {
    RC_ASSERT(WriteTree(cut, *spool_, At("tree")).ok());
    RC_ASSERT(VerifyTree(cut, At("tree")).value().empty());
    return ReadFile(At("tree/a.co")).value();
  }

  const Names processors_ = {"gfx900", "gfx90a", "gfx1030", "gfx1100"};
  std::string content_;
};

TEST_F(CutProperty, TheWholeIsTheUploadAndSoIsTheCutForAll) {
  Check([&](const Manifest& manifest) {
    RC_ASSERT(Written(Cut::Whole(manifest)) == content_);
    RC_ASSERT(Cut::For(manifest, processors_) == Cut::Whole(manifest));
    RC_ASSERT(CheckClaims(manifest, *spool_).ok());
  });
}

TEST_F(CutProperty, WantedCodeStaysInPlaceAndTheRestIsZeros) {
  Check([&](const Manifest& manifest) {
    const Names wanted = SomeOf(processors_);
    std::string expected(content_.size(), '\0');
    for (const v1::CodeUnit& unit : manifest.data().files(0).facts().units()) {
      v1::CodeUnit kept;
      for (const v1::CodeEntry& entry : unit.entries()) {
        const std::string processor =
            entry.target().substr(0, entry.target().find(':'));
        if (!processor.empty() && !std::ranges::count(wanted, processor)) {
          continue;
        }
        *kept.add_entries() = entry;
        const uint64_t start = unit.offset() + entry.offset();
        content_.copy(expected.data() + start, entry.size(), start);
      }
      BundleTable(kept).copy(expected.data() + unit.offset(),
                             std::string::npos);
    }
    RC_ASSERT(Written(Cut::For(manifest, wanted)) == expected);
  });
}

TEST_F(CutProperty, MoreProcessorsNeverDropAnothersCode) {
  Check([&](const Manifest& manifest) {
    Names wanted = SomeOf(processors_);
    const Cut small = Cut::For(manifest, wanted);
    wanted.push_back(processors_[Pick(0, 3)]);
    const Cut large = Cut::For(manifest, wanted);
    RC_ASSERT(NewBytes(small.Pieces(), large.Pieces()) == 0U);
    RC_ASSERT(small.DiskSize() <= large.DiskSize());
    RC_ASSERT(small.ApparentSize() == large.ApparentSize());
  });
}

}  // namespace
}  // namespace gfxdepot::artifact
