// What only Windows does: drives, open files in the way, one line of words.

#include <windows.h>

#include <chrono>
#include <future>
#include <string>

#include "os/calls_windows.h"
#include "os/file.h"
#include "os/identity.h"
#include "os/launch_windows.h"
#include "os/machine.h"
#include "os/process.h"
#include "os/proxy.h"
#include "os/registry_windows.h"
#include "testing/matchers.h"

namespace gfxdepot {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

TEST(WindowsPathTest, DrivesAndSharesAreRoots) {
  for (const auto& [text, plain, root] :
       {std::tuple(R"(c:\Users\a)", "C:/Users/a", "C:/"),
        {R"(\\?\D:\a)", "D:/a", "D:/"},
        {R"("C:\Program Files")", "C:/Program Files", "C:/"},
        {R"(\\nas\share\a)", "//nas/share/a", "//nas/share/"},
        {R"(\\?\UNC\nas\share\a)", "//nas/share/a", "//nas/share/"},
        {R"(a\b)", "a/b", ""}}) {
    EXPECT_EQ(Path(text).string(), plain);
    EXPECT_EQ(Path(text).root_path().string(), root);
    EXPECT_FALSE(Path(root).has_filename());
    EXPECT_EQ(Path(root).parent_path().string(), root);
  }
  EXPECT_EQ(Path("C:/a").parent_path().native(), R"(C:\)");
  EXPECT_EQ(Path("C:/a") / R"(D:\b)", Path("D:/b"));
}

class WindowsFileTest : public ::testing::Test {
 protected:
  // As a virus scanner might: nobody can move it, remove it or write to it.
  Handle Hold() const {
    return Own(CreateFileW(LongName(file_).c_str(), GENERIC_READ,
                           FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0,
                           nullptr));
  }

  const TempFolder temp_ = TempFolder::Create().value();
  const Path top_ = temp_.path();
  const Path file_ = top_ / "file";
};

TEST_F(WindowsFileTest, EachChangeWaitsForAnothersOpenFile) {
  const std::function<absl::Status()> changes[] = {
      [&] { return Rename(file_, top_ / "other"); },
      [&] { return WriteFileDurably(file_, "new"); },
      [&] { return File::Open(file_, OpenMode::kWrite).status(); },
      [&] { return RemoveFile(file_); }, [&] { return RemoveTree(top_); }};
  for (const auto& change : changes) {
    ASSERT_OK(WriteFileDurably(file_, "old"));
    Handle held = Hold();
    auto changed = std::async(std::launch::async, change);
    EXPECT_EQ(changed.wait_for(std::chrono::milliseconds(100)),
              std::future_status::timeout);
    held.reset();
    EXPECT_OK(changed.get());
  }
}

TEST_F(WindowsFileTest, AReadOnlyFileCanBeRemoved) {
  ASSERT_OK(WriteFileDurably(file_, ""));
  SetFileAttributesW(LongName(file_).c_str(), FILE_ATTRIBUTE_READONLY);
  EXPECT_OK(RemoveFile(file_));
}

TEST_F(WindowsFileTest, LetterCaseMakesNoOtherFile) {
  ASSERT_OK(WriteFileDurably(file_, ""));
  EXPECT_TRUE(IsSameFile(file_, top_ / "FILE"));
  EXPECT_THAT(PathsLike(top_, "FI*"), ElementsAre(file_));
}

TEST(WindowsProcessTest, AnyWordsSurviveACommandLine) {
  const std::vector<std::string> words = {
      "program", "", "a b", R"(C:\a b\)", R"(\\"")", "显卡", "%PATH%&"};
  EXPECT_THAT(SplitCommandLine(JoinCommandLine(words)),
              ElementsAreArray(words));
}

TEST_F(WindowsFileTest, ABatchFilesWordsAreNoCommands) {
  ASSERT_OK(WriteFileDurably(top_ / "a b.cmd", "@echo [%1]\r\n"));
  ASSERT_OK_AND_ASSIGN(const ProcessResult result,
                       RunProcess({.arguments = {top_ / "a b", "x&echo y"}}));
  EXPECT_EQ(result.output, "[\"x&echo y\"]\r\n");
}

TEST(WindowsProcessTest, AnAdministratorCanDoWithoutThoseRights) {
  bool still = true;
  ASSERT_OK(WithRightsOf(Nobody(), [&] { still = IsAdministrator(); }));
  EXPECT_FALSE(still);
}

TEST(WindowsSettingsTest, TheProxyHasItsExceptions) {
  const std::string key =
      R"(Software\Microsoft\Windows\CurrentVersion\Internet Settings)";
  const auto set = [&](const char* name, const char* text) {
    return RegistryValue{RegistryValue::Hive::kUser, key, name}.Set(text);
  };
  ASSERT_OK(set("ProxyServer", "http=plain:1;https=secure:2"));
  ASSERT_OK(set("ProxyOverride", "*.Corp.example; 10.*;<local>"));
  EXPECT_EQ(SystemProxyFor("depot.example"), "");
  const DWORD on = 1;
  RegSetKeyValueW(HKEY_CURRENT_USER, Wide(key).c_str(), L"ProxyEnable",
                  REG_DWORD, &on, sizeof on);
  EXPECT_EQ(SystemProxyFor("depot.example"), "secure:2");
  for (const char* host : {"a.corp.example", "10.0.0.1", "depot"}) {
    EXPECT_EQ(SystemProxyFor(host), "") << host;
  }
}

}  // namespace

}  // namespace gfxdepot
