#include "testing/faults/sweep.h"

#include <set>
#include <string>

#include "os/process.h"
#include "testing/matchers.h"

namespace gfxdepot::faults {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

ProcessResult RunScript(const FaultyDisk& disk, const std::string& script) {
  const auto variables = disk.environment();
  return RunProcess({.arguments = {"sh", "-ec", script},
                     .environment = {variables.begin(), variables.end()},
                     .folder = disk.folder()})
      .value();
}

// What a script that replaces "old" with "new" can leave in the file.
std::set<std::string> Outcomes(Fault fault, const std::string& script) {
  std::set<std::string> outcomes;
  Sweep(fault, [&](FaultyDisk& disk) {
    ASSERT_OK(WriteFileDurably(disk.folder() / "file", "old"));
    disk.Arm();
    const bool done = RunScript(disk, script).exit_code == 0;
    disk.Recover();
    outcomes.insert((done ? "done: " : "failed: ") +
                    ReadFile(disk.folder() / "file").value_or("no file"));
  });
  return outcomes;
}

TEST(SweepTest, ACarefulWriterSurvivesEveryFault) {
  for (const Fault fault : kAllFaults) {
    auto outcomes =
        Outcomes(fault, "printf new >draft; sync draft; mv draft file; sync .");
    outcomes.erase("failed: new");
    EXPECT_THAT(outcomes, UnorderedElementsAre("failed: old", "done: new"))
        << fault;
  }
}

TEST(SweepTest, OnlyAPowerCutShowsThatAFileWasNotSynced) {
  const std::string script = "printf new >draft; mv draft file; sync .";
  EXPECT_THAT(Outcomes(Fault::kKill, script), Contains("done: new"));
  EXPECT_THAT(Outcomes(Fault::kPowerCut, script), Contains("done: "));
}

TEST(SweepTest, APowerCutShowsThatAFolderWasNotSynced) {
  EXPECT_THAT(Outcomes(Fault::kPowerCut,
                       "printf new >draft; sync draft; mv draft file"),
              Contains("done: old"));
}

TEST(SweepTest, KeepingNamesShowsASyncThatCameAfterTheRename) {
  EXPECT_THAT(Outcomes(Fault::kPowerCutKeepingNames,
                       "printf new >draft; mv draft file; sync file ."),
              Contains("failed: "));
}

TEST(SweepTest, APowerCutBringsBackWhatWasRemovedAndKeepsLinks) {
  FaultyDisk disk(Fault::kPowerCut, 1000);
  RunScript(disk, "mkdir d; printf old >d/a; chmod 700 d/a; ln -s d/a link");
  disk.Arm();
  // The new file is likely to get the inode number of the removed one.
  ASSERT_EQ(RunScript(disk, "rm -r d; printf new >b; sync b").exit_code, 0);
  disk.Recover();
  EXPECT_THAT(ReadFile(disk.folder() / "link"), IsOkAndHolds("old"));
  EXPECT_EQ(std::filesystem::status(disk.folder() / "d/a").permissions(),
            std::filesystem::perms::owner_all);
  EXPECT_FALSE(Exists(disk.folder() / "b"));
}

TEST(SweepTest, AFullDiskStaysFullButAllowsRemoval) {
  FaultyDisk disk(Fault::kDiskFull, 2);
  disk.Arm();
  const ProcessResult result =
      RunScript(disk, "mkdir a; mkdir b || mkdir c || rmdir a");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.errors, HasSubstr("No space left"));
  EXPECT_EQ(disk.struck(), "mkdir " + (disk.folder() / "b").string());
  EXPECT_THAT(ListFolder(disk.folder()), IsOkAndHolds(::testing::IsEmpty()));
}

TEST(SweepTest, LeavesOtherFoldersAlone) {
  FaultyDisk disk(Fault::kError, 1);
  disk.Arm();
  EXPECT_EQ(RunScript(disk, "mkdir ../disk2; echo >../disk2/a").exit_code, 0);
  EXPECT_EQ(disk.struck(), "");
}

}  // namespace
}  // namespace gfxdepot::faults
