// Cuts of compressed bundles.

#include <set>

#include "artifact/formats/code_file.h"
#include "artifact/formats/scanners.h"
#include "artifact/ingest/claims.h"
#include "artifact/ingest/survey.h"
#include "artifact/output/other_cuts.h"
#include "artifact/test_base.h"
#include "base/compression.h"
#include "os/process.h"

namespace gfxdepot::artifact {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

const Names kTargets = {"gfx90a:xnack+", "gfx90a:xnack-", "gfx1030", "gfx1100"};

// The targets of each unit in the file.
std::vector<Names> HeldIn(const Path& file) {
  std::vector<Names> held;
  const v1::FileFacts facts = ScanFileAt(file).value();
  for (const v1::CodeUnit& unit : facts.units()) {
    held.emplace_back();
    for (const v1::CodeEntry& entry : unit.entries()) {
      if (!entry.target().empty()) held.back().push_back(entry.target());
      EXPECT_EQ(entry.fault(), "");
    }
  }
  return held;
}

// For gfx1030 and gfx1100, each with its tail behind its code.
std::string BundleWith(const Names& tails) {
  v1::CodeUnit unit;
  std::string entries;
  for (const std::string target : {"gfx1030", "gfx1100"}) {
    const std::string code =
        fixtures::BuildCodeObject(target).value() + tails[unit.entries_size()];
    v1::CodeEntry& entry = *unit.add_entries();
    entry.set_id("hipv4-amdgcn-amd-amdhsa--" + target);
    entry.set_offset(4096 + entries.size());
    entry.set_size(code.size());
    entries += code;
  }
  std::string plain = BundleTable(unit);
  plain.resize(4096);
  plain += entries;
  const std::string packed = Compress(plain);
  return CompressedBundleHeader(3, packed.size(), plain.size(), "12345678") +
         packed;
}

class ThinTest : public ArtifactTest {
 protected:
  // As LLVM, and so HIP, unpacks it.
  std::string Unbundled(const Path& bundle, const std::string& target) {
    const ProcessResult run =
        RunProcess(
            {{"clang-offload-bundler-22", "--unbundle", "--type=o",
              "--targets=hipv4-amdgcn-amd-amdhsa--" + target,
              "--input=" + bundle.string(), "--output=" + At("code").string()}})
            .value();
    return run.exit_code == 0 ? ReadFile(At("code")).value() : "";
  }
};

class EachVersion : public ThinTest,
                    public ::testing::WithParamInterface<int> {};

INSTANTIATE_TEST_SUITE_P(Thin, EachVersion, ::testing::Values(2, 3));

TEST_P(EachVersion, ALibrarysCutHoldsItsOwnEntriesAndTheWholeIsTheUpload) {
  const std::string binary =
      fixtures::BuildBinary(
          {.targets = kTargets, .bundles = 2, .compressed_version = GetParam()})
          .value();
  Put("libdemo.so", binary);
  const Manifest manifest = Publish();
  EXPECT_EQ(manifest.data().format_version(), 2);
  EXPECT_EQ(manifest.summary().targets(0).compressed_bundle_version(),
            GetParam());
  EXPECT_OK(CheckClaims(manifest, *spool_));

  const Path cut = Install({"gfx1100"});
  EXPECT_THAT(HeldIn(cut / "libdemo.so"),
              ElementsAre(Names{"gfx1100"}, Names{"gfx1100"}));
  EXPECT_EQ(ReadFile(cut / "libdemo.so")->size(), binary.size());
  EXPECT_THAT(VerifyTree(Cut::For(manifest, {"gfx1100"}), cut),
              IsOkAndHolds(IsEmpty()));
  EXPECT_EQ(Read(cut).summary.targets(0).compressed_bundle_version(),
            GetParam());

  EXPECT_EQ(Cut::For(manifest, {"gfx90a", "gfx1030", "gfx1100"}),
            Cut::Whole(manifest));
  ASSERT_OK(WriteTree(Cut::Whole(manifest), *spool_, At("whole")));
  EXPECT_EQ(ReadFile(At("whole/libdemo.so")).value(), binary);
}

TEST_P(EachVersion, LlvmUnpacksTheSameCodeFromAThinnedBundle) {
  Put("a.hsaco", fixtures::BuildBundle(kTargets, GetParam()).value());
  const Path thinned = Install({"gfx90a", "gfx1100"}) / "a.hsaco";
  for (const char* target : {"gfx90a:xnack+", "gfx90a:xnack-", "gfx1100"}) {
    const std::string code = Unbundled(upload_ / "a.hsaco", target);
    EXPECT_THAT(code, ::testing::StartsWith("\177ELF"));
    EXPECT_EQ(Unbundled(thinned, target), code);
  }
  EXPECT_EQ(Unbundled(thinned, "gfx1030"), "");
}

TEST_F(ThinTest, ABundleOfOneProcessorNeedsNoNewFormat) {
  Put("a.hsaco",
      fixtures::BuildBundle({"gfx90a:xnack+", "gfx90a:xnack-"}, 3).value());
  EXPECT_EQ(Publish().data().format_version(), 1);
}

TEST_F(ThinTest, ALargeEntryHasManyFramesAndAnInsertionChangesFew) {
  std::string tail = fixtures::RandomBytes(16 << 20, "");
  Put("a.co", BundleWith({"", tail}));
  const Path before = Install({"gfx1100"});
  EXPECT_TRUE(Unbundled(before / "a.co", "gfx1100").ends_with(tail));
  EXPECT_LT(Cut::For(Publish(), {"gfx1030"}).ApparentSize(), 5000);

  tail.insert(5'000'000, "more");
  Put("a.co", BundleWith({"", tail}));
  ASSERT_OK(CheckClaims(Publish(), *spool_));
  ASSERT_OK_AND_ASSIGN(const Cut old, Survey(before));
  ASSERT_OK_AND_ASSIGN(const TreeStats stats,
                       WriteTree(Cut::For(Publish(), {"gfx1100"}), *spool_,
                                 At("after"), {.reuse = {{old, before}}}));
  EXPECT_LT(stats.downloaded_bytes, 7 << 20);
  EXPECT_TRUE(Unbundled(At("after/a.co"), "gfx1100").ends_with(tail));
}

// HIP caches unpacked code under it.
TEST_F(ThinTest, TheHeadersHashDiffersWhereverTheContentDoes) {
  std::set<std::string> hashes;
  for (const char* tail : {"one", "two"}) {
    Put("a.co", BundleWith({tail, tail}));
    for (const char* processor : {"gfx1030", "gfx1100"}) {
      hashes.insert(ReadFile(Install({processor}) / "a.co")->substr(24, 8));
    }
  }
  EXPECT_EQ(hashes.size(), 4);
}

TEST_F(ThinTest, ABundleStaysWholeWhereItsFramesWouldNotFit) {
  Put("libdemo.so", fixtures::BuildBinary({.targets = {"gfx1100", "gfx1101",
                                                       "gfx1102", "gfx1103"},
                                           .compressed_version = 3})
                        .value());
  EXPECT_EQ(Cut::For(Publish(), {"gfx1100", "gfx1101", "gfx1102"}),
            Cut::Whole(Publish()));
}

TEST_F(ThinTest, AServerRefusesFramesThatDifferFromTheWhole) {
  Put("a.co", BundleWith({"", "other"}));
  const v1::CodeEntry other =
      Publish().data().files(0).facts().units(0).entries(1);
  Put("a.co", BundleWith({"", "right"}));
  const auto reason_after = [&](const auto& change) {
    v1::ManifestData data = Publish().data();
    change(*data.mutable_files(0)->mutable_facts()->mutable_units(0));
    const auto manifest = Manifest::Parse(data.SerializeAsString());
    return std::string(ReasonOf(manifest.ok() ? CheckClaims(*manifest, *spool_)
                                              : manifest.status()));
  };
  EXPECT_THAT((Names{reason_after([&](v1::CodeUnit& unit) {
                       *unit.mutable_entries(1)->mutable_frames() =
                           other.frames();
                     }),
                     reason_after([&](v1::CodeUnit& unit) {
                       *unit.mutable_entries(1)->add_frames() = other.frames(0);
                     })}),
              Each("FALSE_CLAIM"));
  EXPECT_THAT((Names{reason_after([](v1::CodeUnit& unit) {
                       unit.mutable_entries(1)->clear_frames();
                     }),
                     reason_after([&](v1::CodeUnit& unit) {
                       for (int i = 0; i < 100; ++i) {
                         *unit.mutable_entries(1)->add_frames() =
                             other.frames(0);
                       }
                     }),
                     reason_after([](v1::CodeUnit& unit) {
                       unit.set_room(unit.room() + 1);
                     })}),
              Each("BAD_MANIFEST"));
}

TEST_F(ThinTest, AFetchSeesWhomAThinnedLibraryServes) {
  Put("libdemo.so", fixtures::BuildBinary({.compressed_version = 3}).value());
  const gpu::ProcessorSet wanted = {*gpu::Processor::Parse("gfx1100")};
  const auto broken_in = [&](const Path& folder) {
    return ProcessorsBrokenBy(Publish(), Cut::For(Publish(), {"gfx1100"}),
                              {wanted, wanted, false}, folder);
  };
  EXPECT_THAT(broken_in(Install({"gfx1030"})),
              IsOkAndHolds(ElementsAre(*gpu::Processor::Parse("gfx1030"))));
  // As every cut under format 1 is.
  EXPECT_THAT(broken_in(upload_), IsOkAndHolds(IsEmpty()));
}

}  // namespace
}  // namespace gfxdepot::artifact
