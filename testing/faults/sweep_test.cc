#include "testing/faults/sweep.h"

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "os/process.h"
#include "testing/matchers.h"

namespace gfxdepot::faults {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

ProcessResult RunScript(const FaultyDisk& disk, const std::string& script) {
  const auto variables = disk.environment();
  return RunProcess({.arguments = {"sh", "-ec", script},
                     .environment = {variables.begin(), variables.end()},
                     .folder = disk.folder()})
      .value();
}

// What a script that replaces "old" with "new" can leave in the file.
std::set<std::string> Outcomes(Fault fault, const std::string& script,
                               std::optional<Aftermath> only = {}) {
  std::set<std::string> outcomes;
  Sweep(fault, [&](FaultyDisk& disk) {
    ASSERT_OK(WriteFileDurably(disk.folder() / "file", "old"));
    disk.Arm();
    const bool done = RunScript(disk, script).exit_code == 0;
    disk.ForEachAftermath(done, [&](Aftermath aftermath) {
      if (aftermath != only.value_or(aftermath)) return;
      outcomes.insert((done ? "done: " : "failed: ") +
                      ReadFile(disk.folder() / "file").value_or("no file"));
    });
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
  EXPECT_THAT(Outcomes(Fault::kKill, script),
              AllOf(Contains("done: new"), Not(Contains("done: "))));
  EXPECT_THAT(Outcomes(Fault::kCrash, script, Aftermath::kPowerCut),
              Contains("done: "));
}

TEST(SweepTest, APowerCutShowsThatAFolderWasNotSynced) {
  EXPECT_THAT(
      Outcomes(Fault::kCrash, "printf new >draft; sync draft; mv draft file",
               Aftermath::kPowerCut),
      Contains("done: old"));
}

TEST(SweepTest, KeepingNamesShowsASyncThatCameAfterTheRename) {
  EXPECT_THAT(
      Outcomes(Fault::kCrash, "printf new >draft; mv draft file; sync file .",
               Aftermath::kPowerCutKeepingNames),
      Contains("failed: "));
}

TEST(SweepTest, ChecksEachStateOnce) {
  std::multiset<std::string> states;
  Sweep(Fault::kCrash, [&](FaultyDisk& disk) {
    disk.Arm();
    const bool done =
        RunScript(disk, "printf a >file; printf b >>file; sync file .")
            .exit_code == 0;
    disk.ForEachAftermath(done, [&](Aftermath) {
      states.insert((done ? "done: " : "failed: ") +
                    ReadFile(disk.folder() / "file").value_or("no file"));
    });
  });
  EXPECT_THAT(states,
              UnorderedElementsAre("failed: no file", "failed: ", "failed: a",
                                   "failed: ab", "done: ab"));
}

TEST(SweepTest, APowerCutBringsBackWhatWasRemovedAndKeepsLinks) {
  FaultyDisk disk(Fault::kCrash);
  disk.StartTrial(1000);
  RunScript(disk, "mkdir d; printf old >d/a; chmod 700 d/a; ln -s d/a link");
  disk.Arm();
  // The new file is likely to get the inode number of the removed one.
  ASSERT_EQ(RunScript(disk, "rm -r d; printf new >b; sync b").exit_code, 0);
  int cuts = 0;
  disk.ForEachAftermath(true, [&](Aftermath aftermath) {
    if (aftermath != Aftermath::kPowerCut) return;
    ++cuts;
    EXPECT_THAT(ReadFile(disk.folder() / "link"), IsOkAndHolds("old"));
    EXPECT_EQ(
        std::filesystem::status((disk.folder() / "d/a").string()).permissions(),
        std::filesystem::perms::owner_all);
    EXPECT_FALSE(Exists(disk.folder() / "b"));
  });
  EXPECT_EQ(cuts, 1);
}

TEST(SweepTest, AFullDiskStaysFullButAllowsRemoval) {
  FaultyDisk disk(Fault::kDiskFull);
  disk.StartTrial(2);
  disk.Arm();
  const ProcessResult result =
      RunScript(disk, "mkdir a; mkdir b || mkdir c || rmdir a");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.errors, HasSubstr("No space left"));
  EXPECT_EQ(disk.struck(), "mkdir " + (disk.folder() / "b").string());
  EXPECT_THAT(ListFolder(disk.folder()), IsOkAndHolds(::testing::IsEmpty()));
}

TEST(SweepTest, LeavesOtherFoldersAlone) {
  FaultyDisk disk(Fault::kError);
  disk.StartTrial(1);
  disk.Arm();
  EXPECT_EQ(RunScript(disk, "mkdir ../disk2; echo >../disk2/a").exit_code, 0);
  EXPECT_EQ(disk.struck(), "");
}

}  // namespace
}  // namespace gfxdepot::faults
