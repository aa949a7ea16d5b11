// upload, resolve, fetch, export and import, when nothing breaks.

#include <fcntl.h>

#include "artifact/signature.h"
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
                         File::Open(Path(pack) / name, O_WRONLY | O_CREAT));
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
