// What gfxdepot.exe reads and writes, beside what gfxdepot does on Linux.

#include "absl/strings/str_cat.h"
#include "testing/packs/archive_writer.h"
#include "testing/packs/library_writer.h"
#include "tests/windows/pc.h"

namespace gfxdepot::tests {
namespace {

using ::testing::Contains;
using ::testing::Key;
using ::testing::Not;
using ::testing::SizeIs;

class Files : public WindowsPc {
 protected:
  Path Archive(const std::string& name, const fixtures::Library& library,
               const std::vector<fixtures::Member>& more) const {
    const Path folder = work_ / (name + ".files");
    EXPECT_OK(fixtures::WriteLibrary(folder, library));
    std::vector<fixtures::Member> members = fixtures::MembersOf(folder).value();
    members.insert(members.end(), more.begin(), more.end());
    EXPECT_OK(fixtures::WriteArchive(work_ / name, members));
    return work_ / name;
  }
};

TEST_F(Files, BothSystemsWriteTheSameIdsAndCuts) {
  // Compressed bundles are expanded, and compressed again for the cut.
  const fixtures::Library library = {
      .os = "windows", .compressed_version = 2, .tensile_pack = true};
  for (const std::string kind :
       {".7z", ".zip", ".rar", ".tar.bz2", ".tar.zst"}) {
    SCOPED_TRACE(kind);
    const Path archive =
        Archive("Größe 显卡" + kind, library, {{"Größe 显卡.txt", "a\r\nb\n"}});
    EXPECT_EQ(Do({"inspect", ForWindows(archive), "--json"}).output,
              RunGfxdepot({"inspect", archive, "--json"}).output);
    // Far longer than 260 characters.
    const Path out =
        work_ / kind / std::string(200, 'n') / std::string(99, 'n');
    for (const std::string name : {"cut", "cut.zip"}) {
      ASSERT_THAT(Do({"fetch", "--from", ForWindows(archive), "--device",
                      "gfx1100", "-o", ForWindows(out / "windows" / name)}),
                  ExitsWith(0));
      ASSERT_THAT(
          RunGfxdepot({"fetch", "--from", archive, "--device", "gfx1100",
                       "--os", "windows", "-o", out / "linux" / name}),
          ExitsWith(0));
    }
    EXPECT_THAT(ContentOf(out / "windows"),
                Contains(Key("cut/Größe 显卡.txt")));
    EXPECT_EQ(ContentOf(out / "windows"), ContentOf(out / "linux"));
  }
}

TEST_F(Files, ALinkBecomesACopyInAFolderAndStaysOneInAZip) {
  const Path archive = Archive("linux.tar", {}, {});
  const Arguments fetch = {"fetch",   "--from", archive.string(), "--device",
                           "gfx1100", "--os",   "linux",          "-o"};
  const auto to = [&](const std::string& output) {
    Arguments arguments = fetch;
    arguments.push_back(output);
    return arguments;
  };
  for (const char* output : {"cut", "windows.zip"}) {
    Arguments arguments = to(output);
    arguments[2] = ForWindows(archive);
    ASSERT_THAT(Do(arguments), ExitsWith(0));
  }
  ASSERT_THAT(RunGfxdepot(to(work_ / "linux.zip")), ExitsWith(0));
  EXPECT_EQ(ReadFile(work_ / "windows.zip"), ReadFile(work_ / "linux.zip"));
  EXPECT_EQ(ReadFile(work_ / "cut/lib/libdemo.so.1"),
            ReadFile(work_ / "cut/lib/libdemo.so.1.0"));
}

TEST_F(Files, ANameThatWindowsCannotHaveIsNeverWritten) {
  int count = 0;
  for (const char* name : {"CON", "doc/a:stream"}) {
    for (const char* os : {"windows", "linux"}) {
      const Path archive =
          Archive(absl::StrCat(++count, ".tar"), {.os = os}, {{name, "x"}});
      EXPECT_THAT(Do({"fetch", "--from", ForWindows(archive), "--device",
                      "gfx1100", "--os", os, "-o", "out"}),
                  ExitsWith(7, name));
      EXPECT_THAT(ContentOf(work_ / "out.gfxdepot-partial"), SizeIs(0));
      EXPECT_FALSE(Exists(work_ / "out"));
    }
  }
}

TEST_F(Files, ARootNeedsNoLinks) {
  const Path root = work_ / "Größe";
  environment_["GFXDEPOT_ROOT"] = ForWindows(root);
  Copy(Built("program.exe"), work_ / "bin/program.exe");
  const auto sync = [&](int release) {
    return Do({"sync", "--keep-old=0", "--from", ForWindows(Pack(release))});
  };
  const auto trees = [&] { return NamesIn(root / "rocblas"); };
  ASSERT_THAT(sync(2), ExitsWith(0, "proven on gfx1103"));
  EXPECT_THAT(Do({"exec", "--", R"(bin\program)", "multiply"}),
              ExitsWith(0, "the product is 42"));
  EXPECT_THAT(Do({"env"}), ExitsWith(0, "$env:PATH = 'C:"));
  EXPECT_THAT(Do({"verify"}), ExitsWith(0));

  // A program that has yet to load it keeps a tree from being removed.
  const std::string first = trees().at(0);
  {
    ASSERT_OK_AND_ASSIGN(
        Process held,
        Process::Start(Exe({"exec", "--", "bin/program", "hold"})));
    ASSERT_OK(held.AwaitLine("holding"));
    ASSERT_THAT(sync(3), ExitsWith(0));
    ASSERT_THAT(sync(4), ExitsWith(0));
    EXPECT_THAT(trees(), SizeIs(3));
  }
  EXPECT_THAT(Do({"rollback"}), ExitsWith(0, "switched"));
  ASSERT_THAT(sync(4), ExitsWith(0));
  EXPECT_THAT(trees(), Not(Contains(first)));

  InstallRocblas(work_ / "bin");
  EXPECT_THAT(Do({"exec", "--", "bin/program"}),
              ExitsWith(0, "lies beside it"));
}

TEST_F(Files, TheCheckCommandIsCmdsLine) {
  Copy(Built("program.exe"), work_ / "my bin/program.exe");
  const auto sync = [&](const std::string& command) {
    return Do(
        {"sync", "--from", ForWindows(Pack()), "--check-command", command});
  };
  EXPECT_THAT(sync("echo so & exit 3"), ExitsWith(4, "it said: so"));
  EXPECT_THAT(sync(R"("C:\work\my bin\program.exe" multiply)"), ExitsWith(0));
}

}  // namespace

}  // namespace gfxdepot::tests
