// upload, resolve, fetch, export and import, when nothing breaks.

#include "artifact/signature.h"
#include "db/record.h"
#include "db/schema.h"
#include "testing/packs/library_writer.h"
#include "tests/client/fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

using Upload = ServerTest;

TEST_F(Upload, ComesBackByteForByte) {
  const std::string pack = Pack({}, 9 * kMegabyte);
  EXPECT_THAT(Run({"upload", pack}), ExitsWith(0, "Published to stable"));
  EXPECT_THAT(Run({"fetch", "rocblas", "--whole", "--device", "gfx1030", "-o",
                   At("out/")}),
              ExitsWith(0));
  EXPECT_EQ(TreeOf(At("out")), TreeOf(pack));
}

TEST_F(Upload, SendsOnlyWhatTheServerLacks) {
  const std::string pack = Pack({}, 24 * kMegabyte);
  const auto first = Ask<v1::UploadReport>({"upload", pack});
  EXPECT_TRUE(first.created());
  EXPECT_GT(first.uploaded_bytes(), 24 * kMegabyte);

  const auto again = Ask<v1::UploadReport>({"upload", pack});
  EXPECT_FALSE(again.created());
  EXPECT_EQ(again.artifact().id(), first.artifact().id());
  EXPECT_EQ(again.uploaded_bytes(), 0);

  Write("pack1/bulk", "shifted" + Noise(24 * kMegabyte, 1));
  const auto next = Ask<v1::UploadReport>({"upload", pack, "--version", "2"});
  EXPECT_TRUE(next.created());
  EXPECT_GT(next.uploaded_bytes(), 0);
  EXPECT_LT(next.uploaded_bytes(), 5 * kMegabyte);
}

TEST_F(Upload, CarriesThousandsOfSmallFiles) {
  const std::string pack = Pack();
  for (int i = 0; i < 1200; ++i) {
    const std::string name = std::to_string(i);
    ASSERT_OK_AND_ASSIGN(const File file,
                         File::Open(Path(pack) / name, OpenMode::kCreate));
    ASSERT_OK(file.WriteAt(0, name));
  }
  ASSERT_THAT(Run({"upload", pack}), ExitsWith(0));
  ASSERT_THAT(Run({"fetch", "--whole", "--device", "gfx1030", "-o", At("out")}),
              ExitsWith(0));
  EXPECT_EQ(TreeOf(At("out")), TreeOf(pack));
}

TEST_F(Upload, DryRunShowsWhoGainsAndStoresNothing) {
  Join("a", ReportFor("gfx1030"));
  const auto stored = TreeOf(server().data() / "store");
  ASSERT_THAT(stored, Not(IsEmpty()));
  EXPECT_THAT(Run({"upload", Pack(), "--dry-run"}), ExitsWith(0, "gains"));
  EXPECT_THAT(Run({"artifact", "list"}), ExitsWith(0, "No artifact"));
  EXPECT_EQ(TreeOf(server().data() / "store"), stored);
}

TEST_F(Upload, RefusesWhatIsNoArchiveAndListsTheProblem) {
  const std::string page = Write("pack.zip", "<!DOCTYPE html><html></html>");
  const auto report = Ask<v1::UploadReport>({"upload", page}, 7);
  ASSERT_THAT(report.artifact().problems(), SizeIs(1));
  EXPECT_EQ(report.artifact().problems(0).severity(), v1::Problem::FATAL);
  EXPECT_THAT(Run({"upload", Pack(), "--expect-targets", "gfx1030,gfx1201"}),
              ExitsWith(7, "gfx1201"));
  EXPECT_THAT(Run({"upload", At("absent")}), ExitsWith(1, "absent"));
  EXPECT_THAT(Run({"artifact", "list"}), ExitsWith(0, "No artifact"));
}

TEST_F(Upload, WarnsOfProblemsThatAreNotFatal) {
  const std::string pack = Pack();
  std::filesystem::create_symlink("gone", Path(pack) / "dangling");
  const ProcessResult result = Run({"upload", pack});
  EXPECT_THAT(result, ExitsWith(0));
  EXPECT_THAT(result.errors, HasSubstr("dangling"));
}

using Resolve = ServerTest;

TEST_F(Resolve, GivesASubstituteWithItsEnvironment) {
  Publish();
  const auto resolution = Ask<v1::Resolution>(
      {"resolve", "rocblas", "--device", "AMD Radeon RX 6700 XT"});
  EXPECT_EQ(resolution.devices(0).code_target(), "gfx1030");
  EXPECT_THAT(resolution.environment(),
              UnorderedElementsAre(Pair("HSA_OVERRIDE_GFX_VERSION", "10.3.0")));
}

TEST_F(Resolve, ExitsWithThreeAndSaysWhy) {
  Publish();
  EXPECT_THAT(Run({"resolve", "rocblas", "--device", "gfx1201"}),
              ExitsWith(3, "gfx1201"));
  EXPECT_THAT(Run({"resolve", "--device", "gfx1030", "--os", "Windows"}),
              ExitsWith(3, "nothing fits"));
  EXPECT_THAT(Run({"resolve", "--device", "gfx1030", "--hip", "7.1"}),
              ExitsWith(3, "HIP 5"));
  EXPECT_THAT(Run({"resolve", "rocblast", "--device", "gfx1030"}),
              ExitsWith(3, "stable holds rocblas"));
  EXPECT_THAT(Run({"resolve", "--device", "AMD Radeon Graphics"}),
              ExitsWith(3, "AMD Radeon Graphics: "));
  EXPECT_THAT(Run({"resolve", "--device", "gfx1030", "--hip", "six"}),
              ExitsWith(2, "--hip"));
}

TEST_F(Resolve, TakesTheNewestUnlessAVersionIsNamed) {
  Publish({.release = 1});
  Publish({.release = 2});
  const auto version = [&](const std::string& wanted) {
    return Ask<v1::Resolution>({"resolve", wanted, "--device", "gfx1030"})
        .choices(0)
        .version();
  };
  EXPECT_EQ(version("rocblas"), "0.2");
  EXPECT_EQ(version("rocblas=0.1"), "0.1");
}

using Fetch = ServerTest;

TEST_F(Fetch, WritesOneArchAndThenHasNothingToDownload) {
  Publish();
  const Arguments fetch = {"fetch",  "rocblas",  "--device",
                           "gfx906", "--output", At("out")};
  const auto report = Ask<v1::FetchReport>(fetch);
  EXPECT_GT(report.downloaded_bytes(), 0);
  EXPECT_GT(report.disk_bytes(), 0);
  EXPECT_GT(report.apparent_bytes(), 0);
  EXPECT_THAT(TreeOf(At("out")), Contains(Key(HasSubstr("gfx906"))));
  EXPECT_THAT(TreeOf(At("out")), Not(Contains(Key(HasSubstr("gfx1030")))));

  Write("out/mine.txt", "not the artifact's");
  EXPECT_EQ(Ask<v1::FetchReport>(fetch).downloaded_bytes(), 0);
  EXPECT_TRUE(Exists(At("out/mine.txt")));
}

TEST_F(Fetch, ReusesWhatAnOlderFolderHoldsWhereverItMoved) {
  const std::string pack = Pack({}, 24 * kMegabyte);
  ASSERT_THAT(Run({"upload", pack}), ExitsWith(0));
  ASSERT_THAT(Run({"fetch", "--device", "gfx906", "-o", At("old")}),
              ExitsWith(0));
  const std::string bulk = "shifted" + Noise(24 * kMegabyte, 1);
  Write("pack1/bulk", bulk);
  ASSERT_THAT(Run({"upload", pack, "--version", "2"}), ExitsWith(0));
  EXPECT_LT(Ask<v1::FetchReport>({"fetch", "--device", "gfx906", "-o",
                                  At("new"), "--reuse", At("old")})
                .downloaded_bytes(),
            5 * kMegabyte);
  EXPECT_TRUE(ReadFile(At("new/bulk")).value() == bulk);
}

TEST_F(Fetch, WritesNothingWhenNothingFits) {
  Publish();
  const auto report = Ask<v1::FetchReport>(
      {"fetch", "rocblas", "--device", "gfx1201", "-o", At("out")}, 3);
  EXPECT_THAT(report.devices(0).reason(), Not(IsEmpty()));
  EXPECT_FALSE(Exists(At("out")));
}

TEST_F(Fetch, WholeNeedsNoGpu) {
  Publish({.release = 2});
  Publish({.release = 1});
  ASSERT_OK(MakeFolders(At("sys/class")));
  const Arguments fetch = {"fetch", "--sysfs-root", At("sys"), "-o", At("out")};
  EXPECT_THAT(Run(fetch), ExitsWith(3, "--device"));
  Arguments whole = fetch;
  whole.emplace_back("--whole");
  EXPECT_EQ(Ask<v1::FetchReport>(whole).version(), "0.2");
  EXPECT_EQ(TreeOf(At("out")), TreeOf(At("pack1")));
}

TEST_F(Fetch, WritesAZipThatServesJustItsGpus) {
  Publish();
  const auto report =
      Ask<v1::FetchReport>({"fetch", "--device", "gfx906", "--device",
                            "gfx1030", "-o", At("cut.ZIP")});
  EXPECT_EQ(report.zip_bytes(), std::filesystem::file_size(At("cut.ZIP")));
  for (const auto& [device, exit_code] :
       {std::pair("gfx906", 0), {"gfx1030", 0}, {"gfx908", 3}}) {
    EXPECT_THAT(
        RunGfxdepot({"resolve", "--from", At("cut.ZIP"), "--device", device}),
        ExitsWith(exit_code));
  }
  EXPECT_THAT(Run({"fetch", "--device", "gfx906", "--layout", "ollama", "-o",
                   At("folder")}),
              ExitsWith(2, "FILE.zip"));
}

TEST_F(Fetch, FromAnArchiveEqualsFromAServer) {
  Publish();
  ASSERT_THAT(Run({"fetch", "--device", "gfx90a", "-o", At("remote")}),
              ExitsWith(0));
  ASSERT_THAT(RunGfxdepot({"fetch", "--from", At("pack1"), "--device", "gfx90a",
                           "-o", At("local")}),
              ExitsWith(0));
  EXPECT_EQ(TreeOf(At("local")), TreeOf(At("remote")));
}

class Signing : public ServerTest {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    for (const std::string name : {"ours", "theirs"}) {
      const auto key = artifact::SigningKey::Generate();
      Write(name + ".key", key.Pem());
      Write(name + ".pub", key.Public().Pem());
    }
  }

  ProcessResult FetchTrusting(const TestServer& from, const std::string& key) {
    return from.Run({"fetch", "rocblas", "--device", "gfx1030", "--whole",
                     "--trust-key", At(key), "-o", At("out")});
  }
};

TEST_F(Signing, FetchWritesOnlyWhatATrustedKeySigned) {
  Publish();
  EXPECT_THAT(FetchTrusting(server(), "ours.pub"), ExitsWith(6));
  ASSERT_THAT(Run({"upload", At("pack1"), "--sign-key", At("theirs.key")}),
              ExitsWith(0));
  EXPECT_THAT(FetchTrusting(server(), "ours.pub"), ExitsWith(6));
  EXPECT_FALSE(Exists(At("out")));
  ASSERT_THAT(Run({"upload", At("pack1"), "--sign-key", At("ours.key")}),
              ExitsWith(0));
  EXPECT_THAT(FetchTrusting(server(), "ours.pub"), ExitsWith(0));
}

TEST_F(Signing, ExportAndImportCarryArtifactsAndSignatures) {
  std::vector<std::string> ids;
  for (const int release : {1, 2}) {
    ids.push_back(Ask<v1::UploadReport>(
                      {"upload", Pack({.release = release}, 6 * kMegabyte),
                       "--sign-key", At("ours.key")})
                      .artifact()
                      .id());
  }
  const std::string file = At("all.gfxdepot");
  EXPECT_THAT(Ask<v1::ExportReport>(
                  {"export", "rocblas=0.2", "--all-of", "stable", "-o", file})
                  .artifacts(),
              SizeIs(2));

  ASSERT_OK_AND_ASSIGN(const TestServer island, TestServer::Start());
  EXPECT_THAT(island.Run({"import", file, "--trust-key", At("theirs.pub")}),
              ExitsWith(6));
  EXPECT_THAT(island.Run({"import", file, "--dry-run"}),
              ExitsWith(0, "Dry run"));
  EXPECT_THAT(island.Run({"artifact", "list"}), ExitsWith(0, "No artifact"));

  const auto report = Answer<v1::ImportReport>(
      island, {"import", file, "--trust-key", At("ours.pub")});
  ASSERT_THAT(report.uploads(), SizeIs(2));
  EXPECT_THAT(ids, ElementsAre(report.uploads(0).artifact().id(),
                               report.uploads(1).artifact().id()));
  EXPECT_THAT(FetchTrusting(island, "ours.pub"), ExitsWith(0));
  EXPECT_EQ(TreeOf(At("out")), TreeOf(At("pack2")));
  EXPECT_EQ(Answer<v1::ImportReport>(island, {"import", file}).uploaded_bytes(),
            0);
}

// A server that has been broken into, with rocblas 0.1 that we have signed.
class Tampering : public Signing {
 protected:
  void SetUp() override {
    Signing::SetUp();
    ASSERT_THAT(Run({"upload", Pack(), "--sign-key", At("ours.key")}),
                ExitsWith(0));
  }

  void Forge(absl::FunctionRef<void(v1::ArtifactSummary&)> change) {
    server().Kill();
    ASSERT_OK_AND_ASSIGN(
        const auto catalog,
        db::OpenCatalog((server().data() / "catalog.db").string()));
    ASSERT_OK(catalog->Write([&](db::Sql& sql) -> absl::Status {
      ASSIGN_OR_RETURN(auto summaries,
                       db::QueryRecords<v1::ArtifactSummary>(
                           sql, "SELECT record FROM summaries"));
      change(summaries.at(0));
      return sql.Run("UPDATE summaries SET record = $1",
                     {db::Encode(summaries[0])});
    }));
    ASSERT_OK(server().Restart());
  }

  ProcessResult Fetch(Arguments arguments, bool trusting = true) {
    arguments.insert(arguments.begin(), {"fetch", "-o", At("out")});
    if (trusting) {
      arguments.insert(arguments.end(), {"--trust-key", At("ours.pub")});
    }
    return Run(arguments);
  }
};

TEST_F(Tampering, AForgedVersionNameOrTargetIsFoundOut) {
  Forge([](v1::ArtifactSummary& summary) { summary.set_version("0.9"); });
  EXPECT_THAT(Fetch({"rocblas=0.9", "--device", "gfx1030"}),
              ExitsWith(7, "differs from its manifest"));
  EXPECT_THAT(Fetch({"rocblas=0.9", "--whole", "--sysfs-root", At("")}),
              ExitsWith(7, "differs from its manifest"));
  Forge([](v1::ArtifactSummary& summary) {
    summary.mutable_libraries(0)->mutable_targets(0)->set_id("gfx1201");
  });
  EXPECT_THAT(Fetch({"rocblas", "--device", "gfx1201"}), ExitsWith(7));
  Forge([](v1::ArtifactSummary& summary) { summary.set_name("rocfft"); });
  EXPECT_THAT(Fetch({"rocfft", "--device", "gfx1030"}), ExitsWith(7));
  EXPECT_FALSE(Exists(At("out")));
}

TEST_F(Tampering, NoRuleOfTheServersCountsWithTrustedKeys) {
  ASSERT_OK(fixtures::WriteLibrary(
      At("demo"), {.targets = {"gfx11-generic"}, .code_object_version = 6}));
  ASSERT_THAT(Run({"upload", At("demo"), "--sign-key", At("ours.key")}),
              ExitsWith(0));
  const std::pair<Arguments, Arguments> rules[] = {
      {{"opt-in", "--arch", "gfx904", "--code", "gfx900"},
       {"rocblas", "--device", "gfx904"}},
      {{"processor", "--arch", "gfx1109", "--generic", "gfx11-generic"},
       {"demo", "--device", "gfx1109"}},
      {{"card", "--arch", "gfx1031", "--pci-id", "1002:744c"},
       {"rocblas", "--device", "1002:744c"}}};
  for (auto [rule, order] : rules) {
    rule.insert(rule.begin(), {"rule", "add"});
    ASSERT_THAT(Run(rule), ExitsWith(0));
    EXPECT_THAT(Fetch(order), ExitsWith(3)) << rule[2];
    EXPECT_THAT(Fetch(order, /*trusting=*/false), ExitsWith(0)) << rule[2];
    ASSERT_OK(RemoveTree(At("out")));
  }
  EXPECT_THAT(Fetch({"rocblas", "--device", "gfx904"}),
              ExitsWith(3, "--allow-substitute gfx904=gfx900"));
  EXPECT_THAT(Fetch({"rocblas", "--device", "gfx904", "--allow-substitute",
                     "gfx904=gfx900"}),
              ExitsWith(0, "HSA_OVERRIDE_GFX_VERSION=9.0.0"));
}

using Import = ServerTest;

TEST_F(Import, RefusesATruncatedOrDamagedFile) {
  ASSERT_THAT(Run({"upload", Pack({}, kMegabyte)}), ExitsWith(0));
  ASSERT_THAT(Run({"export", "rocblas", "-o", At("file")}), ExitsWith(0));
  ASSERT_OK_AND_ASSIGN(std::string bytes, ReadFile(At("file")));
  ASSERT_OK_AND_ASSIGN(const TestServer island, TestServer::Start());
  EXPECT_THAT(
      island.Run({"import", Write("short", bytes.substr(0, bytes.size() / 2))}),
      ExitsWith(7));
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_THAT(island.Run({"import", Write("damaged", bytes)}), ExitsWith(7));
  EXPECT_THAT(island.Run({"artifact", "list"}), ExitsWith(0, "No artifact"));
}

}  // namespace
}  // namespace gfxdepot::tests
