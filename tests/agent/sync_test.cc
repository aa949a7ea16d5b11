// `sync --from`, `env`, `exec`, `rollback` and `verify` on a root, through the
// real HIP runtime on the simulated driver.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/agent/host_fixture.h"

namespace gfxdepot::tests {
namespace {

using simulation::Fault;
using simulation::Flaw;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Report = v1::SyncReport;

std::vector<v1::Outcome> Outcomes(const ProcessResult& result) {
  std::vector<v1::Outcome> outcomes;
  const auto report = OutputOf<Report>(result);
  for (const auto& one : report.results()) outcomes.push_back(one.outcome());
  return outcomes;
}

class SyncTest : public HostFixture {
 protected:
  Path current() const { return root_ / "rocblas/current"; }

  // The failure is remembered, and release 1 still computes.
  void ExpectKeptOut(const Path& pack, const Snapshot& before) {
    const auto launched = host_.LaunchedKernels();
    EXPECT_THAT(Sync({"--from", pack}), ExitsWith(4, "--retry"));
    EXPECT_EQ(host_.LaunchedKernels(), launched);
    EXPECT_EQ(SnapshotOf(root_ / "rocblas"), before);
    // A new time on a file has it validated again.
    std::filesystem::last_write_time(
        current() / "lib/librocblas.so.0.1",
        std::filesystem::file_time_type::clock::now());
    EXPECT_THAT(Outcomes(Sync({"--from", good_})),
                ElementsAre(v1::OUTCOME_PASSED));
  }

  const Path good_ = Pack();
};

TEST_F(SyncTest, AGoodLibraryIsProvenAndSwitchedIn) {
  const ProcessResult result = Sync({"--from", good_});
  ASSERT_THAT(result, ExitsWith(0));
  const auto report = OutputOf<Report>(result);
  EXPECT_EQ(report.results(0).depth(), v1::DEPTH_COMPUTED);
  EXPECT_THAT(
      report.results(0).loaded_files(),
      Contains(std::filesystem::canonical(current() / "lib/librocblas.so.0")));
  EXPECT_GT(report.downloaded_bytes(), 0);
  EXPECT_THAT(*ListFolder(current() / "lib/rocblas/library"),
              ElementsAre("Kernels.so-000-gfx1030.hsaco",
                          "TensileLibrary_lazy_gfx1030.dat"));
  const ProcessResult newer = Run({"sync", "--from", Pack({.release = 2})});
  EXPECT_THAT(newer,
              ExitsWith(0, "switched from 0.1 to 0.2 (proven on gfx1030)"));
  EXPECT_THAT(newer, ExitsWith(0, "2 code files loaded, 2 computed"));
}

TEST_F(SyncTest, AWrongACrashingAndAnUnloadableLibraryAreKeptOut) {
  ASSERT_THAT(Sync({"--from", good_}), ExitsWith(0));
  const Snapshot before = SnapshotOf(root_ / "rocblas");
  for (const auto& [flaw, outcome] :
       {std::pair(Flaw::kWrongResults, v1::OUTCOME_WRONG_RESULT),
        std::pair(Flaw::kCrash, v1::OUTCOME_CRASH),
        std::pair(Flaw::kUnloadable, v1::OUTCOME_NO_CODE)}) {
    const Path pack = Pack({.release = 2, .flaw = flaw});
    const ProcessResult result = Sync({"--from", pack});
    EXPECT_THAT(result, ExitsWith(4));
    EXPECT_THAT(Outcomes(result), ElementsAre(outcome));
    ExpectKeptOut(pack, before);
  }
}

TEST_F(SyncTest, AHangingLibraryIsKeptOut) {
  ASSERT_THAT(Sync({"--from", good_}), ExitsWith(0));
  const Snapshot before = SnapshotOf(root_ / "rocblas");
  const Path pack = Pack({.release = 2, .flaw = Flaw::kHang});
  ProcessResult result;
  // With ever longer deadlines, until one falls in the kernel that hangs.
  for (int seconds = 2;
       std::ranges::count(host_.LaunchedKernels(), "test_gemm_hang") == 0;
       seconds *= 2) {
    ASSERT_LT(seconds, 200) << ::testing::PrintToString(result);
    result = Sync({"--from", pack, "--retry", "--check-timeout",
                   absl::StrCat(seconds, "s")});
  }
  EXPECT_THAT(result, ExitsWith(4));
  EXPECT_THAT(Outcomes(result), Contains(v1::OUTCOME_TIMEOUT));
  ExpectKeptOut(pack, before);
}

TEST_F(SyncTest, OnAMixedHostEachCoveredGpuIsProvenAndTheOtherHidden) {
  ASSERT_OK(host_.ReplaceGpus({"gfx803", "gfx906", "gfx1030"}));
  const ProcessResult result = Sync({"--from", good_});
  EXPECT_THAT(Outcomes(result),
              ElementsAre(v1::OUTCOME_PASSED, v1::OUTCOME_PASSED));
  EXPECT_THAT(Run({"exec", "--", "printenv", "ROCR_VISIBLE_DEVICES"}),
              ExitsWith(0, "1,2\n"));
}

TEST_F(SyncTest, ASubstituteIsProvenUnderItsOverrideWhateverTheCallerHasSet) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  environment_["HSA_OVERRIDE_GFX_VERSION"] = "9.0.0";
  EXPECT_THAT(Run({"sync", "--from", good_}),
              ExitsWith(0, "proven on gfx1031 as gfx1030"));
  EXPECT_THAT(Run({"exec", "--", "printenv", "HSA_OVERRIDE_GFX_VERSION"}),
              ExitsWith(0, "10.3.0"));
}

TEST_F(SyncTest, WithNoDriverNothingBecomesCurrentUnlessItMayBeUnproven) {
  ASSERT_OK(host_.SetFault(Fault::kNoDriver));
  const ProcessResult result = Sync({"--from", good_});
  EXPECT_THAT(result, ExitsWith(4));
  EXPECT_THAT(Outcomes(result), ElementsAre(v1::OUTCOME_NO_RUNTIME));
  EXPECT_FALSE(Exists(current()));
  EXPECT_THAT(Run({"probe"}).output, HasSubstr("`gfxdepot doctor` says why"));
  EXPECT_THAT(Run({"sync", "--from", good_, "--no-validate"}),
              ExitsWith(0, "installed 0.1 (unproven on gfx1030)"));
  ASSERT_OK(host_.SetFault(Fault::kNone));
  EXPECT_THAT(Run({"sync", "--from", good_}),
              ExitsWith(0, "0.1 (proven on gfx1030) stays"));
}

TEST_F(SyncTest, AHostThatNothingFitsIsToldWhy) {
  ASSERT_OK(host_.ReplaceGpus({"gfx803"}));
  EXPECT_THAT(Sync({"--from", good_}), ExitsWith(3, "gfx803"));
  ASSERT_OK(host_.ReplaceGpus({}));
  EXPECT_THAT(Sync({"--from", good_}), ExitsWith(3, "no usable AMD GPU"));
  EXPECT_THAT(Run({"env"}), ExitsWith(1, "installed nothing"));
}

TEST_F(SyncTest, ADryRunWritesAndRunsNothing) {
  EXPECT_THAT(Run({"sync", "--from", good_, "--dry-run"}),
              ExitsWith(0, "would install 0.1"));
  EXPECT_FALSE(Exists(root_));
  EXPECT_THAT(host_.LaunchedKernels(), IsEmpty());
}

TEST_F(SyncTest, TheShellGetsVersionedPathsOfARootWithAnyName) {
  root_ = scratch_.path() / ("it's`my`" + Gap() + "\"root\"");
  ASSERT_THAT(Sync({"--from", good_}), ExitsWith(0));
  const std::string tree = std::filesystem::canonical(current());
  EXPECT_THAT(
      *RunProcess(
          {.arguments = {"sh"},
           .environment = {{"LD_LIBRARY_PATH", "/own"}},
           .input = Run({"env"}).output +
                    "echo \"${LD_LIBRARY_PATH%%:*} ${LD_LIBRARY_PATH##*:}\""}),
      ExitsWith(0, tree + "/lib /own\n"));
  EXPECT_THAT(Sync({"--from", good_, "--root", scratch_.path() / "a:b"}),
              ExitsWith(2, "library path cannot hold"));
}

TEST_F(SyncTest, ASpaceThatHip6CannotReadIsNotBlamedOnTheBuild) {
  root_ = scratch_.path() / "my root";
  const ProcessResult result = Sync({"--from", good_});
  if (HipMajor() == 5) {
    EXPECT_THAT(result, ExitsWith(0));
    return;
  }
  EXPECT_THAT(result, ExitsWith(4, "from a path with a space"));
  EXPECT_EQ(OutputOf<v1::SyncReport>(result).results(0).outcome(),
            v1::OUTCOME_MISSING_DEPENDENCY);
}

TEST_F(SyncTest, ExecPassesOnTheWordsAndTheExitCode) {
  ASSERT_THAT(Sync({"--from", good_, "--no-validate"}), ExitsWith(0));
  EXPECT_THAT(Run({"exec", "--", "sh", "-c", "printf '<%s>' \"$@\"; exit 9",
                   "sh", "[a,b]", "", "--json", "--", "sync"}),
              ExitsWith(9, "<[a,b]><><--json><--><sync>"));
  EXPECT_THAT(Run({"exec", "--", "/no/such"}), ExitsWith(1, "cannot run"));
}

TEST_F(SyncTest, ARollbackHoldsUntilItIsReleased) {
  const Path second = Pack({.release = 2});
  EXPECT_THAT(Run({"rollback"}), ExitsWith(1, "installed nothing"));
  ASSERT_THAT(Sync({"--from", good_}), ExitsWith(0));
  EXPECT_THAT(Run({"rollback"}), ExitsWith(1, "previous version"));
  ASSERT_THAT(Sync({"--from", second}), ExitsWith(0));
  EXPECT_THAT(Run({"rollback"}), ExitsWith(0, "from 0.2 to 0.1 (proven"));
  EXPECT_THAT(Run({"sync", "--from", second}), ExitsWith(0, "held at 0.1"));
  EXPECT_EQ(VersionInUse(), "0.1");
  EXPECT_THAT(Run({"rollback", "--release"}), ExitsWith(0));
  EXPECT_THAT(Outcomes(Sync({"--from", second})), IsEmpty());
  EXPECT_EQ(VersionInUse(), "0.2");
}

TEST_F(SyncTest, VerifyFindsWhatNoTimeOrSizeShowsAndRepairsIt) {
  ASSERT_THAT(Sync({"--from", good_}), ExitsWith(0));
  const Snapshot intact = SnapshotOf(current());
  EXPECT_THAT(Run({"verify"}), ExitsWith(0, "intact"));
  const Path file =
      current() / "lib/rocblas/library/Kernels.so-000-gfx1030.hsaco";
  const auto time = std::filesystem::last_write_time(file);
  ASSERT_OK(WriteFileDurably(
      file, std::string(std::filesystem::file_size(file), 'x')));
  std::filesystem::last_write_time(file, time);
  EXPECT_THAT(Run({"verify"}), ExitsWith(7, "gfx1030.hsaco has other content"));
  ASSERT_OK(RemoveTree(root_ / ".gfxdepot/manifests"));
  EXPECT_THAT(Run({"verify", "--from", good_}), ExitsWith(0, ": repaired"));
  EXPECT_EQ(SnapshotOf(current()), intact);
}

TEST_F(SyncTest, ADamagedPreviousVersionIsRepairedOfflineBeforeItIsUsed) {
  ASSERT_THAT(Sync({"--from", good_}), ExitsWith(0));
  const Path first = std::filesystem::canonical(current());
  ASSERT_THAT(Sync({"--from", Pack({.release = 2})}), ExitsWith(0));
  ASSERT_OK(RemoveTree(first / "lib/librocblas.so.0.1"));
  EXPECT_THAT(Run({"rollback"}), ExitsWith(7, "gfxdepot verify"));
  EXPECT_THAT(Run({"verify"}), ExitsWith(0, ": repaired"));
  EXPECT_THAT(Run({"rollback"}), ExitsWith(0));
  EXPECT_EQ(VersionInUse(), "0.1");
}

TEST_F(SyncTest, ARootOfANewerFormatIsRefusedUntouched) {
  ASSERT_OK(MakeFolders(root_ / ".gfxdepot"));
  ASSERT_OK(WriteFileDurably(root_ / ".gfxdepot/state.json",
                             R"({"format_version": 2})"));
  const Snapshot before = SnapshotOf(root_);
  for (const Arguments& command : std::vector<Arguments>{
           {"sync", "--from", good_}, {"rollback"}, {"verify"}, {"env"}}) {
    EXPECT_THAT(Run(command), ExitsWith(1, "Upgrade gfxdepot"));
  }
  EXPECT_EQ(SnapshotOf(root_), before);
}

TEST_F(SyncTest, ALinkThatLeavesTheTreeIsRefusedAndNothingIsInstalled) {
  std::filesystem::create_symlink("../../../outside", good_ / "lib/away");
  EXPECT_THAT(Sync({"--from", good_}), ExitsWith(7, "lib/away"));
  EXPECT_FALSE(Exists(root_));
}

TEST_F(SyncTest, WrongSettingsAreNamed) {
  EXPECT_THAT(Sync({"../x", "--from", good_}), ExitsWith(2));
  EXPECT_THAT(Sync({"--label", "rack"}), ExitsWith(2, "KEY=VALUE"));
  EXPECT_THAT(Sync({"--allow-substitute", "gfx900=gfx906"}),
              ExitsWith(2, "dot-product"));
  EXPECT_THAT(Sync({"--from", good_, "--check-user", "no-such-user"}),
              ExitsWith(2, "--check-user"));
}

}  // namespace
}  // namespace gfxdepot::tests
