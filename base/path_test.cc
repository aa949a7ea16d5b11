#include "base/path.h"

#include <filesystem>
#include <string>
#include <vector>

#include "testing/matchers.h"

namespace gfxdepot {
namespace {

// All short texts of a letter, dots and separators, but for network names.
std::vector<std::string> Spellings() {
  std::vector<std::string> all = {""};
  for (size_t i = 0; all[i].size() < 5; ++i) {
    for (const char next : {'a', '.', '/'}) {
      if (all[i] + next != "//") all.push_back(all[i] + next);
    }
  }
  return all;
}

TEST(PathTest, AgreesWithTheStandardLibrary) {
  for (const std::string& text : Spellings()) {
    SCOPED_TRACE(text);
    const Path ours = text;
    const std::filesystem::path theirs = text;
    EXPECT_EQ(ours.filename().string(), theirs.filename().string());
    EXPECT_EQ(ours.parent_path().string(), theirs.parent_path().string());
    EXPECT_EQ(ours.extension().string(), theirs.extension().string());
    EXPECT_EQ(ours.is_absolute(), theirs.is_absolute());
    for (const char* inner : {"", "b/", "/b"}) {
      EXPECT_EQ((ours / inner).string(), (theirs / inner).string());
    }
  }
}

TEST(PathTest, KeepsItsLettersOnTheWayToTheStandardLibraryAndBack) {
  const std::filesystem::path theirs = Path("显卡/ü");
  EXPECT_TRUE(theirs.generic_u32string() == U"显卡/ü");
  EXPECT_EQ(Path(theirs), "显卡/ü");
}

}  // namespace

}  // namespace gfxdepot
