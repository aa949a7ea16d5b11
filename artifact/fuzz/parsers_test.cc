// Each parser takes its seeds, and survives the awkward inputs that are kept in
// inputs/PARSER/. `./dev fuzz` has this test write the seeds to the folder in
// GFXDEPOT_FUZZ_SEEDS.

#include "artifact/fuzz/parsers.h"

#include <cstdlib>
#include <vector>

#include "absl/strings/str_cat.h"
#include "artifact/ingest/ingest.h"
#include "artifact/output/tree.h"
#include "artifact/scratch.h"
#include "artifact/signature.h"
#include "testing/matchers.h"
#include "testing/packs/archive_writer.h"
#include "testing/packs/library_writer.h"
#include "testing/packs/tensile_writer.h"

namespace gfxdepot::artifact {
namespace {

using Inputs = std::vector<std::string>;

std::string ManifestOf(const fixtures::Library& library) {
  const TempFolder folder = TempFolder::Create().value();
  EXPECT_OK(fixtures::WriteLibrary(folder.path(), library));
  EXPECT_OK(fixtures::WriteLazyPack(folder.path() / "hipblaslt/library/gfx1100",
                                    {"gfx1100"}));
  EXPECT_OK(fixtures::Put(
      folder.path() / "a_gfx1100.kpack",
      fixtures::BuildKpack("libb.so", 1, {"gfx1100"}, true).value()));
  DiscardingSink nowhere;
  return Ingest(folder.path(), {}, nowhere).value().manifest.value().bytes();
}

// It has holes to be compacted.
std::string CutLibrary() {
  const TempFolder folder = TempFolder::Create().value();
  const Path whole = folder.path() / "whole";
  EXPECT_OK(fixtures::WriteLibrary(
      whole, {.targets = {"gfx90a", "gfx1030", "gfx1100"}, .bundles = 2}));
  const auto spool = PieceSpool::Create().value();
  const Cut cut =
      Cut::For(Ingest(whole, {}, *spool).value().manifest.value(), {"gfx1100"});
  EXPECT_OK(WriteTree(cut, *spool, folder.path()));
  return ReadFile(folder.path() / "lib/libdemo.so.1").value();
}

std::string Archive(const std::string& name) {
  const TempFolder folder = TempFolder::Create().value();
  EXPECT_OK(fixtures::WriteArchive(folder.path() / name,
                                   {{"a", "one"}, {"b", "two"}}));
  return ReadFile(folder.path() / name).value();
}

std::map<std::string, Inputs> Seeds() {
  using fixtures::BuildBinary;
  using fixtures::BuildBundle;
  const std::vector<std::string> both = {"gfx90a:xnack-", "gfx1100"};
  const std::string index =
      fixtures::TensileData(true, {"gfx1100"}, {"a", "b_gfx1100"});
  return {
      {"elf",
       {BuildBinary({.targets = both, .oversized_kernel = true}).value(),
        BuildBinary({.targets = both, .compressed_version = 3}).value(),
        fixtures::BuildCodeObject("gfx1100").value(), CutLibrary()}},
      {"pe",
       {BuildBinary({.targets = both, .os = "windows"}).value(),
        BuildBinary({.targets = both, .os = "windows", .compressed_version = 2})
            .value()}},
      {"bundle",
       {BuildBundle(both).value(), BuildBundle(both, 2).value(),
        BuildBundle(both, 3).value()}},
      {"kpack",
       {fixtures::BuildKpack("liba.so", 1, both, false).value(),
        fixtures::BuildKpack("liba.so", 2, both, true).value()}},
      {"7z", {Archive("a.7z")}},
      {"rar",
       {Archive("a.rar"),
        std::string("Rar!\x1A\7\1\0....\3\1\0\0....\3\5\0\0", 24)}},
      {"secrets", {SigningKey::Generate().Pem(), "gfxd_" + RandomHex(32)}},
      {"tensile", {index, fixtures::Deflate(index)}},
      {"manifest",
       {ManifestOf({.targets = both, .tensile_pack = true}),
        ManifestOf({.targets = both, .compressed_version = 3})}},
      {"report",
       // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
       {"Agent 2\n  Name: gfx1030\n  Marketing Name: AMD Radeon RX 6700 XT\n"
        "  Device Type: GPU\n  Chip ID: 29663(0x73df)\n"
        "  Name: amdgcn-amd-amdhsa--gfx1030\n",
        "device# 0\r\nName: AMD Radeon(TM) 780M [ZLUDA]\r\ngcnArchName: "
        "gfx1103\r\n",
        "GPU: 0\n ASIC:\n  MARKET_NAME: Instinct MI210\n  DEVICE_ID: 0x740f\n"
        "  TARGET_GRAPHICS_VERSION: gfx90a\n",
        "03:00.0 VGA compatible controller [0300]: Advanced Micro Devices, "
        "Inc. "
        "[AMD/ATI] Navi 31 [Radeon RX 7900 XTX] [1002:744c] (rev c8)\n",
        "simd_count 192\ngfx_target_version 110000\nvendor_id 4098\ndevice_id "
        "29772\n",
        std::string("\xFF\xFEg\0f\0x\0"
                    "9\0"
                    "0\0"
                    "6\0",
                    14)}}};
}

TEST(ParsersTest, EachTakesItsSeeds) {
  const char* const out = std::getenv("GFXDEPOT_FUZZ_SEEDS");
  const std::map<std::string, Inputs> seeds = Seeds();
  for (const auto& [name, parser] : Parsers()) {
    int number = 0;
    for (const std::string& seed : seeds.at(name)) {
      EXPECT_TRUE(parser(seed)) << name << " " << number;
      const std::string file = absl::StrCat(name, "/seed-", number++);
      if (out != nullptr) ASSERT_OK(fixtures::Put(Path(out) / file, seed));
    }
  }
}

TEST(ParsersTest, EachSurvivesItsKeptInputs) {
  const Path inputs = "artifact/fuzz/inputs";
  ASSERT_OK_AND_ASSIGN(const auto names, ListFolder(inputs));
  for (const std::string& name : names) {
    ASSERT_OK_AND_ASSIGN(const auto files, ListFolder(inputs / name));
    for (const std::string& file : files) {
      Parsers().at(name)(ReadFile(inputs / name / file).value());
    }
  }
}

}  // namespace
}  // namespace gfxdepot::artifact
