// `sync --into` a program's own copy of ROCm, and the way back.

#include <string>
#include <tuple>
#include <utility>

#include "re2/re2.h"
#include "testing/packs/library_writer.h"
#include "testing/packs/tensile_writer.h"
#include "tests/agent/host_fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::ElementsAre;

class IntoTest : public HostFixture {
 protected:
  ProcessResult Into(const Path& pack, const std::string& flag = "") const {
    Arguments arguments = {"sync", "--from", pack, "--into", top_};
    if (!flag.empty()) arguments.push_back(flag);
    return Run(arguments);
  }

  ProcessResult Undo() const {
    return Run({"rollback", "--into", top_, "--original"});
  }

  const Path top_ = scratch_.path() / ("My" + Gap() + "Program");
  const Path folder_ = InstallProgram(top_);
  const Snapshot original_ = SnapshotOf(folder_);
  const Path pack_ = Pack({.release = 2});
};

TEST_F(IntoTest, TheLibraryAndItsKernelsGoInAsOneAndComeOutAgain) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  EXPECT_THAT(Into(pack_, "--dry-run"), ExitsWith(0, "in place of rocblas"));
  EXPECT_FALSE(Exists(folder_ / ".gfxdepot-swap"));
  ASSERT_THAT(Into(pack_), ExitsWith(0, "proven on gfx1031"));
  EXPECT_THAT(*ListFolder(folder_),
              ElementsAre(".gfxdepot-swap", "libggml.so", "librocblas.so.0",
                          "librocblas.so.0.2", "rocblas"));
  EXPECT_THAT(*ListFolder(folder_ / "rocblas/library"),
              ElementsAre("Kernels.so-000-gfx1030.hsaco",
                          "TensileLibrary_lazy_gfx1030.dat"));
  EXPECT_THAT(Run({"inspect", top_}).output,
              ::testing::Not(::testing::HasSubstr(".gfxdepot-swap")));
  EXPECT_EQ(Run({"env", "--into", top_, "--format", "docker"}).output,
            "HSA_OVERRIDE_GFX_VERSION=10.3.0\n");
  EXPECT_THAT(Run({"rollback", "--into", top_}), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(folder_), original_);
  EXPECT_THAT(Into(pack_), ExitsWith(0, "held out of service"));
  EXPECT_EQ(SnapshotOf(folder_), original_);
}

TEST_F(IntoTest, AfterTwoSwapsBothThePreviousAndTheOriginalComeBack) {
  ASSERT_THAT(Into(pack_), ExitsWith(0));
  const Snapshot second = SnapshotOf(folder_);
  ASSERT_THAT(Into(Pack({.release = 3})), ExitsWith(0));
  EXPECT_THAT(Run({"rollback", "--into", top_}), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(folder_), second);
  EXPECT_THAT(Run({"rollback", "--into", top_, "--original"}), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(folder_), original_);
}

TEST_F(IntoTest, ABadLibraryOrOneForAnotherRocmLeavesTheFolderAlone) {
  EXPECT_THAT(Into(Pack({.release = 2, .flaw = simulation::Flaw::kCrash})),
              ExitsWith(4, "crash"));
  EXPECT_EQ(SnapshotOf(folder_), original_);
  const Path program = scratch_.path() / "on6";
  const Path pack = scratch_.path() / "for5";
  ASSERT_OK(simulation::WriteTestLibrary(program, {.hip_major = 6}));
  ASSERT_OK(simulation::WriteTestLibrary(pack, {.release = 2, .hip_major = 5}));
  const Snapshot before = SnapshotOf(program);
  EXPECT_THAT(Sync({"--from", pack, "--into", program, "--no-validate"}),
              ExitsWith(3, "HIP 5"));
  EXPECT_EQ(SnapshotOf(program), before);
}

TEST_F(IntoTest, TheProgramsUpdateIsNoticedAndItsFilesBecomeTheOriginals) {
  ASSERT_THAT(Into(pack_), ExitsWith(0));
  const Snapshot swapped = SnapshotOf(folder_);
  for (const char* old : {"librocblas.so.0", "librocblas.so.0.2", "rocblas"}) {
    ASSERT_OK(RemoveTree(folder_ / old));
  }
  InstallProgram(top_, /*release=*/7);
  const Snapshot updated = SnapshotOf(folder_);
  EXPECT_THAT(Into(pack_, "--dry-run"), ExitsWith(0, "has been touched"));
  EXPECT_THAT(Into(pack_), ExitsWith(0, "overwritten"));
  EXPECT_EQ(SnapshotOf(folder_), swapped);
  EXPECT_THAT(Run({"rollback", "--into", top_}), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(folder_), updated);
}

TEST_F(IntoTest, TheUsersFilesStayInTheirPlaceThroughSwapsAndUndos) {
  ASSERT_THAT(Into(pack_), ExitsWith(0));
  ASSERT_OK(MakeFolders(folder_ / "rocblas/library/tuned"));
  ASSERT_OK(WriteFileDurably(folder_ / "rocblas/my.csv", "mine"));
  ASSERT_OK(WriteFileDurably(folder_ / "rocblas/library/tuned/a", "mine too"));
  std::filesystem::copy_file(pack_ / "lib/librocblas.so.0.2",
                             folder_ / "librocblas.so.0.2.1");
  const Snapshot second = SnapshotOf(folder_);
  Snapshot undone = original_;
  for (const char* own :
       {"rocblas/my.csv", "rocblas/library/tuned/a", "librocblas.so.0.2.1"}) {
    undone[own] = second.at(own);
  }
  ASSERT_THAT(Into(Pack({.release = 3})), ExitsWith(0, "from 0.2 to 0.3"));
  EXPECT_THAT(ReadFile(folder_ / "rocblas/my.csv"), IsOkAndHolds("mine"));
  ASSERT_THAT(Run({"rollback", "--into", top_}), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(folder_), second);
  ASSERT_THAT(Undo(), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(folder_), undone);
}

TEST_F(IntoTest, APlacedFileThatWasChangedIsKeptAndNamed) {
  for (const std::string file :
       {"rocblas/library/TensileLibrary_lazy_gfx1030.dat",
        "librocblas.so.0.2"}) {
    ASSERT_THAT(Into(pack_), ExitsWith(0));
    const std::string changed = *ReadFile(folder_ / file) + "tuned";
    ASSERT_OK(WriteFileDurably(folder_ / file, changed));
    const ProcessResult result = Undo();
    std::string kept;
    ASSERT_TRUE(RE2::PartialMatch(result.output, R"(kept as (.*)\.\n)", &kept))
        << result.output;
    EXPECT_EQ(ReadFile(kept).value_or(""), changed);
    EXPECT_EQ(SnapshotOf(folder_), original_);
    ASSERT_THAT(Run({"rollback", "--into", top_, "--release"}), ExitsWith(0));
  }
}

// As a package manager works: on the paths that it knows, whatever they hold.
class PackageTest
    : public IntoTest,
      public ::testing::WithParamInterface<std::tuple<bool, bool>> {
 protected:
  void SetUp() override {
    ASSERT_OK(RemoveTree(folder_));
    Install(1);
    ASSERT_THAT(Into(Pack({.release = 3})), ExitsWith(0));
    if (std::get<0>(GetParam())) return;
    // Release 0.1.0 did not record when it wrote the files.
    const Path file = folder_ / ".gfxdepot-swap/state.json";
    std::string state = *ReadFile(file);
    ASSERT_EQ(
        RE2::GlobalReplace(&state, R"(,\s*"\w+_write_time": "[^"]*")", ""), 2);
    ASSERT_OK(WriteFileDurably(file, state));
  }

  void Install(int release) {
    const Path files = Pack({release}) / "lib";
    Remove();
    package_ = SnapshotOf(files);
    ASSERT_THAT(*RunProcess({.arguments = {"cp", "-a", "--remove-destination",
                                           files / ".", folder_}}),
                ExitsWith(0));
  }

  void Remove() {
    for (const auto& [path, content] : std::exchange(package_, {})) {
      ASSERT_OK(RemoveTree(folder_ / path));
    }
  }

  // ldconfig links the highest version that it finds.
  void MaybeRunLdconfig() const {
    if (!std::get<1>(GetParam())) return;
    ASSERT_OK(RemoveTree(folder_ / "librocblas.so.0"));
    ASSERT_OK(MakeLink("librocblas.so.0.3", folder_ / "librocblas.so.0"));
  }

  Snapshot package_;
};

TEST_P(PackageTest, AnUndoAfterAnUpdateLeavesExactlyThePackage) {
  Install(2);
  MaybeRunLdconfig();
  EXPECT_THAT(Undo(), ExitsWith(0, "overwritten"));
  EXPECT_EQ(SnapshotOf(folder_), package_);
}

TEST_P(PackageTest, AnUndoAfterARemovalBringsNothingBack) {
  Remove();
  MaybeRunLdconfig();
  EXPECT_THAT(Undo(), ExitsWith(0, "removed"));
  EXPECT_THAT(*ListFolder(folder_), ElementsAre(".gfxdepot-swap"));
}

INSTANTIATE_TEST_SUITE_P(WithTimesAndLdconfig, PackageTest,
                         ::testing::Combine(::testing::Bool(),
                                            ::testing::Bool()));

TEST_F(IntoTest, AnUpdateOfTheBinaryAloneGetsTheProgramsKernelsBack) {
  ASSERT_THAT(Into(pack_), ExitsWith(0));
  const Path updated = InstallProgram(scratch_.path() / "updated", 7);
  std::filesystem::copy_file(updated / "librocblas.so.0.7",
                             folder_ / "librocblas.so.0.7");
  ASSERT_OK(RemoveFile(folder_ / "librocblas.so.0"));
  ASSERT_OK(MakeLink("librocblas.so.0.7", folder_ / "librocblas.so.0"));
  EXPECT_THAT(Undo(), ExitsWith(0));
  Snapshot expected = original_;
  expected.erase("librocblas.so.0.1");
  for (const char* name : {"librocblas.so.0", "librocblas.so.0.7"}) {
    expected[name] = SnapshotOf(updated).at(name);
  }
  EXPECT_EQ(SnapshotOf(folder_), expected);
}

TEST_F(IntoTest, LostKernelsAreDamageAndNoRemoval) {
  ASSERT_THAT(Into(pack_), ExitsWith(0));
  ASSERT_OK(RemoveTree(folder_ / "rocblas"));
  EXPECT_THAT(Undo(), ExitsWith(0, "was damaged"));
  EXPECT_EQ(SnapshotOf(folder_), original_);
}

TEST_F(IntoTest, VerifyRepairsTheSwappedFilesOffline) {
  ASSERT_THAT(Into(pack_), ExitsWith(0));
  const Snapshot swapped = SnapshotOf(folder_);
  const Path binary = folder_ / "librocblas.so.0.2";
  const auto time = std::filesystem::last_write_time(binary);
  ASSERT_OK(WriteFileDurably(
      binary, std::string(std::filesystem::file_size(binary), 'x')));
  std::filesystem::last_write_time(binary, time);
  EXPECT_THAT(Run({"verify", "--into", top_}), ExitsWith(0, ": repaired"));
  EXPECT_EQ(SnapshotOf(folder_), swapped);
  EXPECT_THAT(Run({"rollback", "--into", top_}), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(folder_), original_);
}

TEST_F(IntoTest, TheNameThatAWheelLoadsStillLeadsToTheLibrary) {
  ASSERT_OK(RemoveTree(folder_ / "librocblas.so.0"));
  ASSERT_OK(
      RenameDurably(folder_ / "librocblas.so.0.1", folder_ / "librocblas.so"));
  ASSERT_THAT(Into(pack_), ExitsWith(0));
  EXPECT_EQ(std::filesystem::canonical(folder_ / "librocblas.so").filename(),
            "librocblas.so.0.2");
}

// A HIP SDK on a mounted disk.
class WindowsIntoTest : public IntoTest {
 protected:
  WindowsIntoTest() {
    EXPECT_OK(fixtures::Put(bin_ / "rocblas.dll",
                            fixtures::BuildBinary(Dll("gfx1100")).value()));
    EXPECT_OK(fixtures::WriteLazyPack(bin_ / "rocblas/library", {"gfx1100"}));
    sdk_files_ = SnapshotOf(bin_);
  }

  static fixtures::Library Dll(const std::string& target) {
    return {.name = "rocblas",
            .targets = {target},
            .os = "windows",
            .tensile_pack = true};
  }

  const Path sdk_ = scratch_.path() / "Program Files/AMD/ROCm/6.2";
  const Path bin_ = sdk_ / "bin";
  const Path download_ = scratch_.path() / "download";
  Snapshot sdk_files_;
};

TEST_F(WindowsIntoTest, TakesOnlyAWindowsBuildAndOnlyUnproven) {
  ASSERT_OK(fixtures::WriteLibrary(download_, Dll("gfx1030")));
  EXPECT_THAT(Sync({"--from", pack_, "--into", sdk_, "--no-validate"}),
              ExitsWith(3, "windows"));
  EXPECT_THAT(Sync({"--from", download_, "--into", sdk_}),
              ExitsWith(4, "--no-validate"));
  EXPECT_EQ(SnapshotOf(bin_), sdk_files_);
  EXPECT_THAT(Sync({"--from", download_, "--into", sdk_, "--no-validate"}),
              ExitsWith(0));
  EXPECT_EQ(ReadFile(bin_ / "rocblas.dll"),
            ReadFile(download_ / "rocblas.dll"));
  EXPECT_EQ(SnapshotOf(bin_ / "rocblas/library"),
            SnapshotOf(download_ / "library"));
  EXPECT_THAT(Run({"rollback", "--into", sdk_}), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(bin_), sdk_files_);
}

TEST_F(WindowsIntoTest, KernelsAloneMustBeForTheFoldersRelease) {
  ASSERT_OK(fixtures::WriteLazyPack(download_ / "library", {"gfx1030"}));
  const auto sync = [&](const std::string& rocm) {
    return Sync(
        {"--from", download_, "--rocm", rocm, "--into", sdk_, "--no-validate"});
  };
  EXPECT_THAT(sync("6.2.4"), ExitsWith(3, "rocblas.dll: it has no code"));
  ASSERT_OK(fixtures::Put(bin_ / "rocblas.dll",
                          fixtures::BuildBinary(Dll("gfx1030")).value()));
  Snapshot joined = SnapshotOf(bin_);
  for (const auto& [path, content] : SnapshotOf(download_)) {
    joined["rocblas/" + path] = content;
  }
  EXPECT_THAT(sync("6.4.2"), ExitsWith(3, "6.2"));
  EXPECT_THAT(sync("6.2.4"), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(bin_), joined);
}

TEST_F(IntoTest, AFolderWithNoRocmOrWithSeveralIsRefused) {
  EXPECT_THAT(Sync({"--from", pack_, "--into", host_.sysfs_root()}),
              ExitsWith(2, "no ROCm library"));
  EXPECT_THAT(Sync({"--from", pack_, "--into", scratch_.path()}),
              ExitsWith(2, "several copies"));
}

}  // namespace
}  // namespace gfxdepot::tests
