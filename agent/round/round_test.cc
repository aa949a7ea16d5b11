// Rounds on the real HIP runtime and the simulated driver, against a depot in
// this process that can fail and lie.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/root/environment.h"
#include "agent/round/session.h"
#include "artifact/ingest/ingest.h"
#include "artifact/scratch.h"
#include "artifact/signature.h"
#include "testing/background_process.h"
#include "testing/matchers.h"
#include "testing/simulation/simulated_host.h"
#include "testing/simulation/test_library.h"

namespace gfxdepot::agent {
namespace {

using ::absl::StatusCode;
using simulation::Fault;
using simulation::Flaw;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;
using ::testing::StartsWith;

using Change = v1::NameChange;

struct FakeDepot : client::Depot, artifact::PieceSource {
  absl::StatusOr<v1::Offer> GetOffer(const std::string&) override {
    return offer;
  }
  absl::StatusOr<artifact::SignedManifest> GetManifest(
      const Digest& id) override {
    if (manifests_given++ == 0) RETURN_IF_ERROR(first_manifest);
    return manifests.at(id.hex());
  }
  artifact::PieceSource& pieces() override { return *this; }
  absl::StatusOr<v1::Offer> CheckIn(const v1::HostReport& sent,
                                    absl::Duration) override {
    report = sent;
    return offer;
  }
  void Cancel() override {}

  absl::Status Fetch(absl::Span<const Digest> digests, Take take) override {
    return spool->Fetch(digests, [&](const Digest& digest, std::string frame) {
      if (pieces_given == breaks_after) return absl::UnavailableError("gone");
      ++pieces_given;
      if (damages) frame[frame.size() / 2] ^= 1;
      return take(digest, std::move(frame));
    });
  }

  v1::Offer offer;
  std::map<std::string, artifact::SignedManifest> manifests;
  std::unique_ptr<artifact::PieceSpool> spool =
      artifact::PieceSpool::Create().value();
  v1::HostReport report;
  absl::Status first_manifest;
  int manifests_given = 0;
  int pieces_given = 0;
  int breaks_after = -1;
  bool damages = false;
};

MATCHER_P2(Became, action, version, "") {
  *result_listener << arg.DebugString();
  return arg.action() == action && arg.version() == version;
}

MATCHER_P(Ended, outcome, "") {
  *result_listener << arg.DebugString();
  return arg.outcome() == outcome;
}

class RoundTest : public ::testing::Test {
 protected:
  // Returns its id.
  std::string Publish(const simulation::TestLibrary& library,
                      const std::string& name = "rocblas") {
    const TempFolder folder = TempFolder::Create().value();
    EXPECT_OK(WriteTestLibrary(folder.path(), library));
    const artifact::Manifest manifest =
        Ingest(folder.path(), {.name = name}, *depot_.spool)->manifest.value();
    *depot_.offer.add_candidates()->mutable_artifact() = manifest.summary();
    depot_.manifests.emplace(manifest.id().hex(),
                             artifact::SignedManifest{manifest, {}});
    return manifest.id().hex();
  }

  void Sign(const std::string& id, const artifact::SigningKey& key) {
    depot_.manifests.at(id).signatures.push_back(
        key.Sign(Digest::FromHex(id).value()));
  }

  // What became of the first name.
  Change Sync() {
    Session session(root_, depot_, options_);
    result_ = SyncOnce(session).value();
    return result_.report.names().empty() ? Change() : result_.report.names(0);
  }

  const auto& results() const { return result_.report.results(); }
  Path current() const { return root_.folder() / "rocblas/current"; }

  std::vector<std::string> Trees() const {
    std::vector<std::string> trees = *ListFolder(root_.folder() / "rocblas");
    std::erase(trees, "current");
    for (std::string& tree : trees) tree.resize(tree.find('-'));
    return trees;
  }

  const simulation::SimulatedHost host_ =
      simulation::SimulatedHost::Create({"gfx1030"}).value();
  const TempFolder folder_ = simulation::SharedTempFolder();
  const Root root_ = Root::At(folder_.path() / "root").value();
  SyncOptions options_ = {
      .probe = {.sysfs_root = host_.sysfs_root(),
                .checker = {.program = simulation::CheckerForTests(),
                            .environment = host_.environment()}}};
  FakeDepot depot_;
  RoundResult result_;
};

TEST_F(RoundTest, ARoundWithNothingToDoFetchesRunsAndWritesNothing) {
  Publish({});
  ASSERT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.1"));
  const auto launched = host_.LaunchedKernels();
  const auto written = std::filesystem::last_write_time(root_.state_file());
  depot_.manifests_given = depot_.pieces_given = 0;
  EXPECT_THAT(Sync(), Became(Change::ACTION_KEPT, "0.1"));
  EXPECT_EQ(depot_.manifests_given + depot_.pieces_given, 0);
  EXPECT_EQ(host_.LaunchedKernels(), launched);
  EXPECT_EQ(std::filesystem::last_write_time(root_.state_file()), written);
  EXPECT_TRUE(depot_.report.installations(0).proven());
}

TEST_F(RoundTest, AFailureIsReportedAndRememberedAndTheNextBestIsTaken) {
  Publish({.release = 1});
  const std::string bad = Publish({.release = 2, .flaw = Flaw::kWrongResults});
  EXPECT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.1"));
  EXPECT_THAT(results(), ElementsAre(Ended(v1::OUTCOME_WRONG_RESULT),
                                     Ended(v1::OUTCOME_PASSED)));
  EXPECT_THAT(Trees(), ElementsAre("0.1"));
  EXPECT_THAT(Sync().reasons(), ElementsAre(HasSubstr("--retry")));
  EXPECT_THAT(results(), IsEmpty());
  EXPECT_EQ(depot_.report.results(1).artifact_id(), bad);
  options_.retry = true;
  EXPECT_THAT(Sync(), Became(Change::ACTION_NOT_VALIDATED, "0.1"));
  EXPECT_THAT(results(), ElementsAre(Ended(v1::OUTCOME_WRONG_RESULT)));
}

TEST_F(RoundTest, OneRoundTriesOneBuildOnAFaultyGpuAndFiveOnASoundOne) {
  for (int release = 1; release <= 7; ++release) {
    Publish({.release = release, .flaw = Flaw::kWrongResults});
  }
  ASSERT_OK(host_.SetFault(Fault::kWrongResults));
  EXPECT_THAT(Sync(), Became(Change::ACTION_NOT_VALIDATED, ""));
  EXPECT_EQ(results().size(), 1);
  ASSERT_OK(host_.SetFault(Fault::kNone));
  EXPECT_THAT(Sync(), Became(Change::ACTION_NOT_VALIDATED, ""));
  EXPECT_EQ(results().size(), 5);
}

TEST_F(RoundTest, ABuildThatTookTheMachineDownTwiceIsNotRunAgain) {
  const auto reboot_during = [&](const std::string& id, int earlier_times) {
    LockedRoot locked = LockedRoot::Open(root_).value();
    v1::Trial& trial = *locked.state().mutable_trial();
    trial.set_artifact_id(id);
    trial.set_boot_id("an earlier boot");
    trial.set_lost_boots(earlier_times);
    EXPECT_OK(locked.Save());
  };
  reboot_during(Publish({.release = 1}), 0);
  EXPECT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.1"));
  const auto launched = host_.LaunchedKernels();
  reboot_during(Publish({.release = 2}), 1);
  EXPECT_THAT(Sync(), Became(Change::ACTION_NOT_VALIDATED, "0.1"));
  EXPECT_THAT(results(), ElementsAre(Ended(v1::OUTCOME_CRASH)));
  EXPECT_EQ(host_.LaunchedKernels(), launched);
}

TEST_F(RoundTest, ABusyGpuJudgesNothingAndTheDownloadIsKept) {
  Publish({.release = 1});
  Publish({.release = 2});
  ASSERT_OK(host_.SetFault(Fault::kOutOfMemory));
  EXPECT_THAT(Sync(), Became(Change::ACTION_NOT_VALIDATED, ""));
  EXPECT_TRUE(result_.worth_retrying);
  EXPECT_THAT(depot_.report.results(), ElementsAre(Ended(v1::OUTCOME_BUSY)));
  ASSERT_OK(host_.SetFault(Fault::kNone));
  EXPECT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.2"));
  EXPECT_EQ(result_.report.downloaded_bytes(), 0);
}

TEST_F(RoundTest, AnotherGpuOrOtherFilesAreValidatedAgain) {
  Publish({});
  Sync();
  ASSERT_OK(host_.ReplaceGpus({"gfx1030", "gfx1030"}));
  EXPECT_THAT(Sync(), Became(Change::ACTION_KEPT, "0.1"));
  EXPECT_EQ(results().size(), 2);
  ASSERT_OK(WriteFileDurably(current() / "lib/libstray.so", "x"));
  ASSERT_OK(RemoveTree(current() / "lib/librocblas.so.0.1"));
  EXPECT_THAT(Sync(), Became(Change::ACTION_REPAIRED, "0.1"));
  EXPECT_EQ(results().size(), 2);
  EXPECT_FALSE(Exists(current() / "lib/libstray.so"));
}

TEST_F(RoundTest, ACurrentLibraryThatFailsOnAChangedHostStaysAsUnproven) {
  Publish({});
  Sync();
  ASSERT_OK(host_.ReplaceGpus({"gfx1030", "gfx1030"}));
  ASSERT_OK(host_.SetFault(Fault::kWrongResults));
  EXPECT_THAT(Sync(), Became(Change::ACTION_NOT_VALIDATED, "0.1"));
  EXPECT_FALSE(depot_.report.installations(0).proven());
  EXPECT_THAT(Sync(), Became(Change::ACTION_NOT_VALIDATED, "0.1"));
  EXPECT_THAT(results(), IsEmpty());
}

TEST_F(RoundTest, ANewEnvironmentSwitchesAllLibrariesOrNone) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1030", "gfx906"}));
  Publish({.processors = {"gfx1030"}}, "a");
  Publish({.processors = {"gfx1030"}}, "b");
  Sync();
  ASSERT_THAT(*CurrentVariables(root_, {}),
              Contains(Key("ROCR_VISIBLE_DEVICES")));
  Publish({.release = 2}, "a");
  Publish({.release = 2}, "b");
  ASSERT_OK(host_.SetFault(Fault::kOutOfMemory, "gfx906"));
  Sync();
  EXPECT_THAT(result_.report.names(),
              ElementsAre(Became(Change::ACTION_NOT_VALIDATED, "0.1"),
                          Became(Change::ACTION_NOT_VALIDATED, "0.1")));
  ASSERT_OK(host_.SetFault(Fault::kNone));
  Sync();
  EXPECT_THAT(result_.report.names(),
              ElementsAre(Became(Change::ACTION_SWITCHED, "0.2"),
                          Became(Change::ACTION_SWITCHED, "0.2")));
  EXPECT_THAT(*CurrentVariables(root_, {}),
              Not(Contains(Key("ROCR_VISIBLE_DEVICES"))));
}

TEST_F(RoundTest, AnUpdateWaitsWhileAnotherLibraryCannotBeProvenBesideIt) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1030", "gfx906"}));
  Publish({.processors = {"gfx1030"}}, "a");
  Publish({.processors = {"gfx1030"}}, "b");
  Sync();
  const Variables before = CurrentVariables(root_, {}).value();
  // This one brings gfx906 into sight. The GPU gets busy after it has passed.
  Publish({.release = 2}, "a");
  options_.on_step = [&](absl::string_view step) {
    if (step == "validating b 0.1") {
      EXPECT_OK(host_.SetFault(Fault::kOutOfMemory));
    }
  };
  EXPECT_THAT(Sync(), Became(Change::ACTION_NOT_VALIDATED, "0.1"));
  EXPECT_THAT(result_.report.names(0).reasons(),
              ElementsAre(HasSubstr("together with b")));
  EXPECT_THAT(CurrentVariables(root_, {}), IsOkAndHolds(before));
  EXPECT_TRUE(depot_.report.installations(1).proven());
}

TEST_F(RoundTest, ADownloadResumesAndAnUpdateFetchesOnlyWhatChanged) {
  const std::string id = Publish({});
  depot_.breaks_after = 2;
  EXPECT_THAT(Sync(), Became(Change::ACTION_FAILED, ""));
  EXPECT_THAT(result_.failure, StatusIs(StatusCode::kUnavailable));
  depot_.breaks_after = -1;
  ASSERT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.1"));
  EXPECT_EQ(std::exchange(depot_.pieces_given, 0),
            artifact::Cut::For(depot_.manifests.at(id).manifest, {"gfx1030"})
                .Pieces()
                .size());
  Publish({.release = 2});
  EXPECT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.2"));
  EXPECT_EQ(depot_.pieces_given, 1);
}

TEST_F(RoundTest, ADamagedPieceIsNeverInstalled) {
  Publish({.release = 1});
  Sync();
  Publish({.release = 2});
  depot_.damages = true;
  EXPECT_THAT(Sync(), Became(Change::ACTION_FAILED, "0.1"));
  EXPECT_THAT(result_.failure, StatusIs(StatusCode::kDataLoss));
}

TEST_F(RoundTest, NoDownloadStartsWithoutSpaceForIt) {
  Publish({});
  options_.stage.min_free_bytes = uint64_t{1} << 60;
  EXPECT_THAT(Sync(), Became(Change::ACTION_FAILED, ""));
  EXPECT_EQ(ReasonOf(result_.failure), "NO_SPACE");
  EXPECT_EQ(depot_.pieces_given, 0);
}

TEST_F(RoundTest, CleanUpSparesTheCurrentThePreviousAndTheMappedTree) {
  options_.validate = false;
  options_.keep_old = absl::ZeroDuration();
  Publish({.release = 1});
  Sync();
  ASSERT_OK_AND_ASSIGN(
      Process user,
      Process::Start(
          {.arguments = {"sh", "-c",
                         "unset LD_PRELOAD; echo up; tail -f /dev/null; exit"},
           .environment = {
               {"LD_PRELOAD", current() / "lib/librocblas.so.0"}}}));
  ASSERT_OK(user.AwaitLine("up"));
  for (int release = 2; release <= 4; ++release) {
    Publish({release});
    Sync();
  }
  EXPECT_THAT(Trees(), ElementsAre("0.1", "0.3", "0.4"));
  user.Wait(absl::ZeroDuration());
  Sync();
  EXPECT_THAT(Trees(), ElementsAre("0.3", "0.4"));
  EXPECT_EQ(ListFolder(root_.manifests_folder())->size(), 2);
}

TEST_F(RoundTest, WithTrustedKeysOnlyWhatOneOfThemSignedIsFetchedOrRun) {
  const auto old_key = artifact::SigningKey::Generate();
  const auto new_key = artifact::SigningKey::Generate();
  options_.trust.add_keys(old_key.Public().bytes());
  options_.trust.add_keys(new_key.Public().bytes());
  const std::string first = Publish({.release = 1});
  const std::string second = Publish({.release = 2});
  Sign(second, artifact::SigningKey::Generate());
  EXPECT_THAT(Sync(), Became(Change::ACTION_FAILED, ""));
  EXPECT_EQ(ReasonOf(result_.failure), "UNTRUSTED_ARTIFACT");
  EXPECT_EQ(depot_.pieces_given, 0);
  Sign(first, old_key);
  depot_.manifests.at(second).signatures =
      depot_.manifests.at(first).signatures;
  EXPECT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.1"));
  Sign(second, new_key);
  EXPECT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.2"));
}

TEST_F(RoundTest, ARefusalWithNoWordsLetsNoUnsignedBuildThrough) {
  options_.trust.add_keys(artifact::SigningKey::Generate().Public().bytes());
  Publish({});
  depot_.first_manifest = absl::NotFoundError("");
  EXPECT_THAT(Sync(), Became(Change::ACTION_FAILED, ""));
  EXPECT_EQ(depot_.pieces_given, 0);
}

TEST_F(RoundTest, TheCutAndThePathsComeFromTheManifestNotFromTheOffer) {
  Publish({.release = 1});
  v1::ArtifactSummary& honest =
      *depot_.offer.mutable_candidates(0)->mutable_artifact();
  honest.set_version("../../9");
  honest.mutable_libraries(0)->set_binary_path("/elsewhere/librocblas.so");
  const v1::ArtifactSummary claimed = honest;
  const std::string lacking = Publish({.release = 2, .processors = {"gfx900"}});
  v1::ArtifactSummary& boasting =
      *depot_.offer.mutable_candidates(1)->mutable_artifact() = claimed;
  boasting.set_id(lacking);
  depot_.offer.add_candidates()->mutable_artifact()->set_name("../x");

  EXPECT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.1"));
  EXPECT_THAT(CurrentVariables(root_, {})->at(kLibraryPath),
              StartsWith(root_.folder() / "rocblas/0.1-"));
  EXPECT_THAT(*ListFolder(folder_.path()), ElementsAre("root"));
}

TEST_F(RoundTest, WithTrustedKeysOnlyTheHostCanAgreeToASubstitution) {
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  const auto key = artifact::SigningKey::Generate();
  options_.trust.add_keys(key.Public().bytes());
  options_.validate = false;
  Sign(Publish({.processors = {"gfx900"}}), key);
  v1::SubstitutionOptIn& opt_in = *depot_.offer.mutable_rules()->add_opt_ins();
  opt_in.set_device_processor("gfx906");
  opt_in.set_code_processor("gfx900");
  EXPECT_THAT(Sync(), Became(Change::ACTION_NOTHING_FITS, ""));
  EXPECT_THAT(result_.report.notes(),
              Contains(HasSubstr("--allow-substitute")));
  *options_.trust.add_opt_ins() = opt_in;
  EXPECT_THAT(Sync(), Became(Change::ACTION_SWITCHED, "0.1"));
}

}  // namespace
}  // namespace gfxdepot::agent
