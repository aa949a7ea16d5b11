// A disk fault, a kill or a power cut at every file operation of `fix` and of
// its undo. The program never has half a library or half a launcher, and either
// command finishes what the other has left.

#include <string>

#include "testing/faults/sweep.h"
#include "tests/agent/program_fixture.h"

namespace gfxdepot::tests {
namespace {

using faults::Fault;
using faults::FaultyDisk;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;

// The fix takes both a library and an override.
class FixSweepTest : public ProgramFixture,
                     public ::testing::WithParamInterface<Fault> {
 protected:
  // Away from its checker the program does not start HIP, which would take most
  // of a trial's time.
  FixSweepTest() {
    EXPECT_OK(host_.ReplaceGpus({"gfx1031"}));
    program_ = scratch_.path() / "gfxdepot";
    std::filesystem::copy_file(kHostProgram, program_);
    PutBlas(start_ / "app", {"gfx900"});
    PutCommand(start_ / "app/llama-cli");
    for (const char* folder : {"home/.local/bin", "home/.local/share"}) {
      EXPECT_OK(MakeFolders(start_ / folder));
    }
  }

  void SweepOver(bool undoing) {
    const Snapshot original = WholeSnapshotOf(start_);
    Sweep(GetParam(), [&](FaultyDisk& disk) {
      const Path top = disk.folder();
      ASSERT_THAT(*RunProcess({{"cp", "-a", start_ / ".", top}}), ExitsWith(0));
      environment_["HOME"] = top / "home";
      const Arguments fix = {"fix",  top / "app", "--yes", "--no-validate",
                             "--from", pack_};
      const Arguments undo = {"fix", top / "app", "--yes", "--undo"};
      if (undoing) ASSERT_THAT(Run(fix), ExitsWith(0));
      const EnvironmentChanges healthy = environment_;
      for (const auto& [name, value] : disk.environment(*healthy.at("LD_PRELOAD"))) {
        environment_[name] = value;
      }
      disk.Arm();
      const ProcessResult result = Run(undoing ? undo : fix);
      environment_ = healthy;
      const bool done = result.exit_code == 0;
      EXPECT_TRUE(done || !disk.struck().empty())
          << ::testing::PrintToString(result);
      disk.ForEachAftermath(done, [&](faults::Aftermath) {
        ExpectWhole(top, done && !undoing);
        if (done && undoing) {
          EXPECT_EQ(SnapshotOf(top), SnapshotOf(start_));
        }
        // Every other state is mended by a fix before it is undone.
        if (++states_ % 2 == 0) {
          ASSERT_THAT(Run(fix), ExitsWith(0));
          ExpectWhole(top, /*fixed=*/true);
        }
        ASSERT_THAT(Run(undo), ExitsWith(0));
        EXPECT_EQ(WholeSnapshotOf(top), original);
      });
    });
  }

 private:
  void ExpectWhole(const Path& top, bool fixed) const {
    const Snapshot files = SnapshotOf(top / "app");
    if (fixed || files.contains("librocblas.so.0")) {
      const bool is_new = files.at("librocblas.so.0") == "librocblas.so.0.2";
      EXPECT_TRUE(is_new || !fixed);
      EXPECT_THAT(files, Not(Contains(Key(HasSubstr(is_new ? "gfx900" : "gfx1030")))));
    }
    const Path launcher = top / "home/.local/bin/app-gpu";
    if (!fixed && !Exists(launcher)) return;
    EXPECT_THAT(Start({launcher, "HOME", "HSA_OVERRIDE_GFX_VERSION"}).output,
                HasSubstr("home\n10.3.0\n"));
  }

  const Path start_ = scratch_.path() / "start";
  const Path pack_ = Pack({.release = 2, .processors = {"gfx1030"}});
  int states_ = 0;
};

TEST_P(FixSweepTest, Fix) { SweepOver(/*undoing=*/false); }

TEST_P(FixSweepTest, Undo) { SweepOver(/*undoing=*/true); }

INSTANTIATE_TEST_SUITE_P(Faults, FixSweepTest,
                         ::testing::ValuesIn(faults::kAllFaults),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace gfxdepot::tests
