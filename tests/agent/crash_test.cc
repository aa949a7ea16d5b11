// A disk fault, a kill or a power cut at every file operation of a sync, a swap
// and a rollback. What a command acknowledged is there afterwards, and no mix
// of two versions ever is.

#include <functional>
#include <string>

#include "testing/faults/sweep.h"
#include "tests/agent/host_fixture.h"

namespace gfxdepot::tests {
namespace {

using faults::Fault;
using faults::FaultyDisk;
using ::testing::AnyOf;

class SweepTest : public HostFixture,
                  public ::testing::WithParamInterface<Fault> {
 protected:
  // What each trial starts from is prepared in `start_`. Away from its checker
  // the program does not start HIP, which would take most of a trial's time.
  SweepTest() {
    root_ = start_ / "root";
    program_ = scratch_.path() / "gfxdepot";
    std::filesystem::copy_file(kHostProgram, program_);
  }

  static Arguments SyncTo(const Path& pack, Arguments more = {}) {
    more.insert(more.begin(), {"sync", "--from", pack, "--no-validate"});
    return more;
  }

  // On a copy of `start_`. `check` learns whether the command succeeded.
  void RunUnderFault(FaultyDisk& disk, const Arguments& command,
                     const std::function<void(bool done)>& check,
                     int unharmed_exit = 0) {
    EXPECT_THAT(
        *RunProcess({.arguments = {"cp", "-a", start_ / ".", disk.folder()}}),
        ExitsWith(0));
    root_ = disk.folder() / "root";
    const EnvironmentChanges healthy = environment_;
    for (const auto& [name, value] :
         disk.environment(*healthy.at("LD_PRELOAD"))) {
      environment_[name] = value;
    }
    disk.Arm();
    const ProcessResult result = Run(command);
    environment_ = healthy;
    EXPECT_TRUE(result.exit_code == unharmed_exit || !disk.struck().empty())
        << ::testing::PrintToString(result);
    const bool done = result.exit_code == 0;
    disk.ForEachAftermath(done, [&](faults::Aftermath) { check(done); });
  }

  // `command` takes the root from what `start_` holds to `after`.
  void SweepRoot(const Arguments& command, const Snapshot& after) {
    const Snapshot before = SnapshotOf(root_ / "rocblas/current");
    const auto check = [&](bool done) {
      const Path current = root_ / "rocblas/current";
      EXPECT_THAT(SnapshotOf(current), AnyOf(done ? after : before, after));
      // What `env` names is whole too.
      const ProcessResult env = Run({"env", "--json"});
      if (env.exit_code == 0 || !before.empty()) {
        const Path libraries =
            OutputOf<v1::EnvironmentReport>(env).environment().at(
                "LD_LIBRARY_PATH");
        EXPECT_THAT(SnapshotOf(libraries.parent_path()),
                    AnyOf(done ? after : before, after));
      }
      ASSERT_THAT(Run(command), ExitsWith(0));
      EXPECT_EQ(SnapshotOf(current), after);
      EXPECT_LE(ListFolder(root_ / "rocblas")->size(), 3);
    };
    Sweep(GetParam(),
          [&](FaultyDisk& disk) { RunUnderFault(disk, command, check); });
  }

  // The same for the folder `start_`/lib. `command` lacks its --into.
  void SweepProgram(const Arguments& command, const Snapshot& original,
                    const Snapshot& after) {
    const Snapshot before = SnapshotOf(start_ / "lib");
    Sweep(GetParam(), [&](FaultyDisk& disk) {
      const Path folder = disk.folder() / "lib";
      Arguments into = command;
      into.insert(into.end(), {"--into", folder});
      RunUnderFault(disk, into, [&](bool done) {
        const Snapshot struck = SnapshotOf(folder);
        if (done) EXPECT_EQ(struck, after);
        // While a program can load the library, it has its own kernels.
        if (std::filesystem::exists(folder / "librocblas.so.0")) {
          EXPECT_THAT(struck, AnyOf(before, after));
        }
        // The next start need not be a sync.
        Run({"verify", "--into", folder});
        EXPECT_THAT(SnapshotOf(folder), AnyOf(before, after));
        ASSERT_THAT(Run(into), ExitsWith(0));
        EXPECT_EQ(SnapshotOf(folder), after);
        ASSERT_THAT(Run({"rollback", "--original", "--into", folder}),
                    ExitsWith(0));
        EXPECT_EQ(SnapshotOf(folder), original);
      });
    });
  }

  // What the pack is like once it is installed, and once it is swapped in.
  Snapshot Installed(const Path& pack) const {
    const TempFolder root = TempFolder::Create().value();
    EXPECT_THAT(Run(SyncTo(pack, {"--root", root.path()})), ExitsWith(0));
    return SnapshotOf(root.path() / "rocblas/current");
  }
  Snapshot Swapped(const Path& pack) const {
    const TempFolder top = TempFolder::Create().value();
    const Path folder = InstallProgram(top.path());
    EXPECT_THAT(Run(SyncTo(pack, {"--into", folder})), ExitsWith(0));
    return SnapshotOf(folder);
  }

  const Path start_ = scratch_.path() / "start";
};

TEST_P(SweepTest, FirstSync) {
  ASSERT_OK(MakeFolders(start_));
  const Path pack = Pack();
  SweepRoot(SyncTo(pack), Installed(pack));
}

TEST_P(SweepTest, UpdateThatRemovesAnOldVersion) {
  for (const int release : {1, 2}) {
    Arguments sync = SyncTo(Pack({release}));
    sync.push_back("--keep-old=0");
    ASSERT_THAT(Run(sync), ExitsWith(0));
  }
  const Path pack = Pack({.release = 3});
  SweepRoot(SyncTo(pack), Installed(pack));
}

TEST_P(SweepTest, Rollback) {
  const Path first = Pack();
  ASSERT_THAT(Run(SyncTo(first)), ExitsWith(0));
  ASSERT_THAT(Run(SyncTo(Pack({.release = 2}))), ExitsWith(0));
  SweepRoot({"rollback"}, Installed(first));
}

TEST_P(SweepTest, SwapIntoAProgram) {
  const Snapshot original = SnapshotOf(InstallProgram(start_));
  const Path pack = Pack({.release = 2});
  SweepProgram(SyncTo(pack), original, Swapped(pack));
}

TEST_P(SweepTest, RollbackOfAProgramToThePreviousSwap) {
  Snapshot original = SnapshotOf(InstallProgram(start_));
  const Path second = Pack({.release = 2});
  for (const Path& pack : {second, Pack({.release = 3})}) {
    ASSERT_THAT(Run(SyncTo(pack, {"--into", start_ / "lib"})), ExitsWith(0));
  }
  // The user's own file is there at every step.
  ASSERT_OK(WriteFileDurably(start_ / "lib/rocblas/my.csv", "mine"));
  Snapshot after = Swapped(second);
  original["rocblas/my.csv"] = after["rocblas/my.csv"] =
      SnapshotOf(start_ / "lib").at("rocblas/my.csv");
  SweepProgram({"rollback"}, original, after);
}

// With validation, of a build that fails it.
class KillTest : public SweepTest {};

TEST_P(KillTest, ABadBuildNeverBecomesCurrent) {
  program_ = kHostProgram;
  ASSERT_THAT(Sync({"--from", Pack()}), ExitsWith(0));
  const Snapshot good = SnapshotOf(root_ / "rocblas/current");
  const Arguments command = {
      "sync", "--from",
      Pack({.release = 2, .flaw = simulation::Flaw::kWrongResults})};
  const auto check = [&](bool done) {
    EXPECT_FALSE(done);
    EXPECT_THAT(Run(command), ExitsWith(4, "0.1 (proven on gfx1030) stays"));
    EXPECT_EQ(SnapshotOf(root_ / "rocblas/current"), good);
  };
  Sweep(GetParam(), [&](FaultyDisk& disk) {
    RunUnderFault(disk, command, check, /*unharmed_exit=*/4);
  });
}

INSTANTIATE_TEST_SUITE_P(Faults, KillTest, ::testing::Values(Fault::kKill),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Faults, SweepTest,
                         ::testing::ValuesIn(faults::kAllFaults),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace gfxdepot::tests
