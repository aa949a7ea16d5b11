#include "tests/released/released.h"

#include <functional>

#include "agent/root/state.h"
#include "artifact/output/export_file.h"
#include "artifact/signature.h"
#include "os/lookup.h"
#include "proto/manifest.pb.h"
#include "proto/sync.pb.h"
#include "proto/transfer.pb.h"
#include "testing/simulation/simulated_host.h"

namespace gfxdepot::tests {
namespace {

using artifact::Manifest;
using ::testing::HasSubstr;
using ::testing::StartsWith;

TEST_P(Released, DataFolderOpensWhole) { ExpectWhole(Serve("data")); }

TEST_P(Released, DataFolderIsBackedUpAndRestoredWhole) {
  ASSERT_THAT(
      RunGfxdepot({"backup", "--data", In("data"), "--output", In("backup")}),
      ExitsWith(0));
  ASSERT_THAT(RunGfxdepot({"migrate", "--data", In("backup"), "--to-data",
                           In("restored")}),
              ExitsWith(0));
  ExpectWhole(Serve("restored"));
}

TEST_P(Released, ArtifactIsCutAsItWas) {
  const TestServer server = Serve("data");
  for (const std::string arch : {"gfx900", "gfx906", "gfx1030"}) {
    ASSERT_THAT(server.Run({"fetch", "odd", "--channel", "testing", "--device",
                            arch, "--output", In(arch)}),
                ExitsWith(0));
    ExpectSameFiles(arch, "cuts/" + arch);
  }
}

TEST_P(Released, HostStaysEnrolledAndFetchesNothingAgain) {
  const TestServer server = Serve("data");
  ASSERT_OK_AND_ASSIGN(const auto host,
                       simulation::SimulatedHost::Create({"gfx1031"}));
  EnvironmentChanges environment = host.environment();
  environment["GFXDEPOT_TOKEN_FILE"] = std::nullopt;
  const ProcessResult synced =
      server.Run({"sync", "rocblas", "--root", In("root"), "--no-validate",
                  "--json", "--trust-key", In("signed/ci.key.pub"),
                  "--sysfs-root", host.sysfs_root().string()},
                 environment);
  ASSERT_THAT(synced, ExitsWith(0));
  const auto report = OutputOf<v1::SyncReport>(synced);
  ASSERT_EQ(report.names_size(), 1);
  EXPECT_EQ(report.names(0).action(), v1::NameChange::ACTION_KEPT);
  EXPECT_EQ(report.names(0).version(), "0.2");
  EXPECT_EQ(report.downloaded_bytes(), 0);
}

// `sync` runs a round on `host` with the root whose state is in that file.
void ExpectItsProofIsRenewed(const Path& state_file,
                             const simulation::SimulatedHost& host,
                             const std::function<ProcessResult()>& sync) {
  const auto read_state = [&] {
    return agent::ParseState(ReadFile(state_file).value()).value();
  };
  const v1::Install released = read_state().slots(0).current();
  ASSERT_EQ(released.results(0).outcome(), v1::OUTCOME_PASSED);
  // The host and the files' times are not the fixture's. So a first round notes
  // them, and then the release's own proof is put back.
  ASSERT_THAT(sync(), ExitsWith(0));
  v1::AgentState state = read_state();
  *state.mutable_slots(0)->mutable_current()->mutable_results() =
      released.results();
  const std::string as_released = agent::AsJson(state);

  ASSERT_OK(WriteFileDurably(state_file, as_released));
  auto report = OutputOf<v1::SyncReport>(sync());
  ASSERT_EQ(report.results_size(), 1);
  EXPECT_EQ(report.results(0).computed_code_file_count(), 2);
  EXPECT_EQ(report.names(0).action(), v1::NameChange::ACTION_KEPT);
  EXPECT_TRUE(report.names(0).proven());
  EXPECT_EQ(OutputOf<v1::SyncReport>(sync()).results_size(), 0);

  ASSERT_OK(WriteFileDurably(state_file, as_released));
  ASSERT_OK(host.SetFault(simulation::Fault::kWrongResults));
  for (int round = 0; round < 2; ++round) {
    const ProcessResult failed = sync();
    EXPECT_THAT(failed, ExitsWith(4));
    report = OutputOf<v1::SyncReport>(failed);
    EXPECT_EQ(report.names(0).version(), "0.2");
    EXPECT_FALSE(report.names(0).proven());
  }

  // What the release's checks failed gets another try too.
  ASSERT_OK(host.SetFault(simulation::Fault::kNone));
  state = read_state();
  for (auto* results :
       {state.mutable_failures(),
        state.mutable_slots(0)->mutable_current()->mutable_results()}) {
    for (v1::ValidationResult& result : *results) result.clear_proof_version();
  }
  ASSERT_OK(WriteFileDurably(state_file, agent::AsJson(state)));
  const ProcessResult again = sync();
  EXPECT_THAT(again, ExitsWith(0));
  EXPECT_TRUE(OutputOf<v1::SyncReport>(again).names(0).proven());
}

TEST_P(Released, ARootsProofIsRenewed) {
  const TestServer server = Serve("data");
  const auto host = simulation::SimulatedHost::Create({"gfx1031"}).value();
  EnvironmentChanges environment = host.environment();
  environment["GFXDEPOT_TOKEN_FILE"] = std::nullopt;
  std::filesystem::permissions(In(""), std::filesystem::perms{0755});
  ExpectItsProofIsRenewed(In("root/.gfxdepot/state.json"), host, [&] {
    return server.Run(
        {"sync", "rocblas", "--root", In("root"), "--json", "--trust-key",
         In("signed/ci.key.pub"), "--sysfs-root", host.sysfs_root().string()},
        environment);
  });
}

TEST_P(Released, ASwappedFoldersProofIsRenewed) {
  const auto host = simulation::SimulatedHost::Create({"gfx1030"}).value();
  std::filesystem::permissions(In(""), std::filesystem::perms{0755});
  ExpectItsProofIsRenewed(In("swapped/.gfxdepot-swap/state.json"), host, [&] {
    return RunGfxdepot(
        {"sync", "--from", In("builds/rocblas=0.2"), "--into", In("swapped"),
         "--json", "--sysfs-root", host.sysfs_root().string()},
        host.environment());
  });
  EXPECT_TRUE(Exists(In("swapped/librocblas.so.0.2")));
}

TEST_P(Released, RootVerifiesAndRollsBack) {
  const auto verified = OutputOf<v1::VerifyReport>(
      RunGfxdepot({"verify", "--root", In("root"), "--json"}));
  EXPECT_EQ(verified.trees_size(), 2);
  for (const auto& tree : verified.trees()) EXPECT_TRUE(tree.damage().empty());
  EXPECT_THAT(ReadLink(In("root/rocblas/current")),
              IsOkAndHolds(StartsWith("0.2-")));

  ASSERT_THAT(RunGfxdepot({"rollback", "--root", In("root")}), ExitsWith(0));
  EXPECT_THAT(ReadLink(In("root/rocblas/current")),
              IsOkAndHolds(StartsWith("0.1-")));
  const std::string variables =
      RunGfxdepot({"env", "--root", In("root")}).output;
  EXPECT_THAT(variables, HasSubstr("HSA_OVERRIDE_GFX_VERSION='10.3.0'"));
  EXPECT_THAT(variables, HasSubstr("root/rocblas/0.1-"));
  EXPECT_THAT(RunGfxdepot({"verify", "--root", In("root")}), ExitsWith(0));
}

TEST_P(Released, SwappedFolderVerifiesAndIsUndone) {
  EXPECT_THAT(RunGfxdepot({"verify", "--into", In("swapped")}), ExitsWith(0));
  ASSERT_THAT(RunGfxdepot({"rollback", "--into", In("swapped"), "--original"}),
              ExitsWith(0));
  ASSERT_OK(RemoveTree(In("swapped/.gfxdepot-swap")));
  ExpectSameFiles("swapped", "builds/rocblas=0.1/lib");
}

TEST_P(Released, ExportIsImportedWithItsIdsAndSignatures) {
  ASSERT_OK_AND_ASSIGN(const TestServer server, TestServer::Start());
  const auto report = OutputOf<v1::ImportReport>(
      server.Run({"import", In("all.gfxdepot"), "--trust-key",
                  In("signed/ci.key.pub"), "--json"}));
  ASSERT_EQ(report.uploads_size(), 4);
  for (const v1::UploadReport& upload : report.uploads()) {
    EXPECT_THAT(ReadFile(In("listings/artifact list")),
                IsOkAndHolds(HasSubstr(upload.artifact().id())));
  }
  ExpectAllBuilds(server, "stable");
}

TEST_P(Released, ManifestIsReadAndItsSignatureHolds) {
  ASSERT_OK_AND_ASSIGN(
      const Manifest manifest,
      Manifest::Parse(ReadFile(In("signed/manifest")).value()));
  EXPECT_EQ(manifest.summary().version(), "0.2");
  ASSERT_OK_AND_ASSIGN(const auto keys,
                       artifact::LoadPublicKeys({In("signed/ci.key.pub")}));
  v1::Signature signature;
  signature.set_public_key(keys.at(0).bytes());
  signature.set_signature(ReadFile(In("signed/signature")).value());
  EXPECT_OK(artifact::CheckTrusted(manifest.id(), {signature}, keys));
}

// Writes the first artifact of an export again, with another summary.
absl::StatusOr<Manifest> ExportEdited(
    const Path& from, const Path& to, const artifact::SigningKey& key,
    const std::function<void(v1::ArtifactSummary&)>& edit) {
  ASSIGN_OR_RETURN(auto file, artifact::ExportFile::Open(from));
  v1::ManifestData data = file.artifacts().front().manifest.data();
  edit(*data.mutable_summary());
  ASSIGN_OR_RETURN(Manifest edited, Manifest::Parse(data.SerializeAsString()));
  RETURN_IF_ERROR(
      artifact::WriteExportFile({{edited, {key.Sign(edited.id())}}}, file, to)
          .status());
  return edited;
}

TEST_P(Released, ASummaryFromOtherHeuristicsIsKeptButALieIsNot) {
  const auto key = artifact::SigningKey::Generate();
  ASSERT_OK(WriteFileDurably(In("key.pub"), key.Public().Pem()));
  ASSERT_OK_AND_ASSIGN(const TestServer server, TestServer::Start());
  ASSERT_OK(ExportEdited(In("all.gfxdepot"), In("lie"), key, [](auto& summary) {
    summary.mutable_libraries(0)->set_name("hipblaslt");
  }));
  EXPECT_THAT(server.Run({"import", In("lie"), "--json"}),
              ExitsWith(7, "FALSE_CLAIM"));

  ASSERT_OK_AND_ASSIGN(
      const Manifest other,
      ExportEdited(In("all.gfxdepot"), In("other"), key, [](auto& summary) {
        summary.mutable_needs()->set_hip_major(0);
      }));
  ASSERT_THAT(server.Run({"import", In("other")}), ExitsWith(0));
  EXPECT_THAT(server.Run({"artifact", "show", other.id().hex()}), ExitsWith(0));
  EXPECT_THAT(server.Run({"gc"}), ExitsWith(0));
  EXPECT_THAT(server.Run({"fsck"}), ExitsWith(0));
  EXPECT_THAT(RunGfxdepot({"backup", "--data", server.data().string(),
                           "--output", In("backup")}),
              ExitsWith(0));
  ASSERT_THAT(server.Run({"fetch", "rocblas", "--whole", "--trust-key",
                          In("key.pub"), "--output", In("fetched")}),
              ExitsWith(0));
  ExpectSameFiles("fetched", "builds/rocblas=0.1");
}

INSTANTIATE_TEST_SUITE_P(Each, Released, ::testing::ValuesIn(kReleases));

}  // namespace
}  // namespace gfxdepot::tests
