// `fix`, its three kinds of hook, and its undoing.

#include <string>

#include "absl/strings/str_cat.h"
#include "proto/fix.pb.h"
#include "testing/packs/library_writer.h"
#include "tests/agent/program_fixture.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr char kOverride[] = "HSA_OVERRIDE_GFX_VERSION";

// A gfx1031, and a program for gfx906 and gfx1030 whose rocBLAS has gfx1030.
class FixTest : public ProgramFixture {
 protected:
  FixTest() {
    EXPECT_OK(host_.ReplaceGpus({"gfx1031"}));
    environment_["GFXDEPOT_SERVER"] = std::nullopt;
    Install();
  }

  void Install(const Targets& engine = {"gfx906", "gfx1030"}) const {
    ASSERT_OK(RemoveTree(app_));
    PutBlas(app_, {"gfx1030"});
    PutEngine(app_ / "libggml-hip.so", engine);
    PutCommand(app_ / "llama-cli");
  }

  ProcessResult Fix(const Path& program, Arguments more = {}) const {
    more.insert(more.begin(), {"fix", program, "--yes"});
    return Run(more);
  }

  void ExpectUndone(const Path& program, const Snapshot& before) const {
    EXPECT_THAT(Fix(program, {"--undo"}), ExitsWith(0, "Undone"));
    EXPECT_EQ(WholeSnapshotOf(app_), before);
    EXPECT_THAT(WholeSnapshotOf(home_), IsEmpty());
  }

  const Path launcher_ = home_ / ".local/bin/Itsmine-gpu";
};

TEST_F(FixTest, VariablesAloneAreProvenLastInALauncherAndLeaveNoTrace) {
  const Snapshot before = WholeSnapshotOf(app_);
  const ProcessResult result =
      Fix(app_, {"--json", "--from", scratch_.path() / "never opened"});
  ASSERT_THAT(result, ExitsWith(0));
  const v1::ProgramFix fix = OutputOf<v1::FixReport>(result).programs(0);
  EXPECT_EQ(fix.action(), v1::ProgramFix::ACTION_FIXED);
  EXPECT_TRUE(fix.proven());
  EXPECT_EQ(fix.results_size(), 2);
  EXPECT_EQ(fix.launcher(), launcher_.string());
  EXPECT_EQ(WholeSnapshotOf(app_), before);
  EXPECT_EQ(Start({launcher_, kOverride}).output, "10.3.0\n");
  EXPECT_THAT(Run({"env", "--into", app_}), ExitsWith(0, "10.3.0"));
  EXPECT_THAT(Run({"doctor", app_}), ExitsWith(0, "-gpu starts it"));
  EXPECT_THAT(Run({"fix", app_}), ExitsWith(0, "needs no change"));
  ExpectUndone(app_, before);
  EXPECT_THAT(Fix(app_, {"--undo"}), ExitsWith(0, "no fix to undo"));
}

TEST_F(FixTest, NothingChangesWithoutConsentOrAfterAFailedProof) {
  EXPECT_THAT(Run({"fix", app_}), ExitsWith(2, "--yes"));
  EXPECT_THAT(Run({"fix", app_, "--dry-run"}), ExitsWith(0, "10.3.0"));
  EXPECT_THAT(host_.LaunchedKernels(), IsEmpty());
  ASSERT_OK(host_.SetFault(simulation::Fault::kWrongResults));
  EXPECT_THAT(Fix(app_), ExitsWith(4, "wrong result"));
  EXPECT_THAT(WholeSnapshotOf(home_), IsEmpty());
}

TEST_F(FixTest, AtATerminalItAsks) {
  for (const auto& [answer, exit] : {std::pair("n\n", 1), {"Y\n", 0}}) {
    ProcessOptions options = Gfxdepot({}, environment_);
    options.environment["APP"] = app_;
    options.environment["SHELL"] = "/bin/sh";
    options.arguments = {"/usr/bin/script",
                         "--quiet",
                         "--return",
                         "--command",
                         program_.string() + R"( fix "$APP")",
                         "/dev/null"};
    options.input = answer;
    EXPECT_THAT(*RunProcess(options, absl::Minutes(2)),
                ExitsWith(exit, "Go on?"));
    EXPECT_EQ(Exists(launcher_), exit == 0);
  }
}

TEST_F(FixTest, AProgramThatWorksIsProvenAndLeftAlone) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1030"}));
  EXPECT_THAT(Run({"fix", app_}), ExitsWith(0, "as proven there"));
  EXPECT_THAT(WholeSnapshotOf(home_), IsEmpty());
}

TEST_F(FixTest, WhatCannotBeHelpedIsNamedWithWhereToGetIt) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1010"}));
  const Snapshot before = WholeSnapshotOf(app_);
  const ProcessResult result = Fix(app_, {"--from", Pack({.release = 2})});
  EXPECT_THAT(result, ExitsWith(3, "libggml-hip.so"));
  EXPECT_THAT(result.output, HasSubstr("GPU_TARGETS=gfx1010"));
  EXPECT_EQ(WholeSnapshotOf(app_), before);
  EXPECT_THAT(WholeSnapshotOf(home_), IsEmpty());
}

TEST_F(FixTest, ASubstituteThatTakesConsentIsOfferedAndThenRemembered) {
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  ASSERT_OK(RemoveTree(app_));
  PutBlas(app_, {"gfx900"});
  EXPECT_THAT(Fix(app_), ExitsWith(3, "--allow-substitute gfx906=gfx900"));
  EXPECT_THAT(Fix(app_, {"--allow-substitute", "gfx906=gfx900"}),
              ExitsWith(0, "=9.0.0"));
  EXPECT_THAT(Fix(app_), ExitsWith(0, "needs no change"));
}

TEST_F(FixTest, ALibraryGoesInOnlyIfItPassesAndComesOutAgain) {
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  const Snapshot before = WholeSnapshotOf(app_);
  EXPECT_THAT(Fix(app_), ExitsWith(3, "no code for gfx906"));
  const Path bad =
      Pack({.release = 2, .flaw = simulation::Flaw::kWrongResults});
  EXPECT_THAT(Fix(app_, {"--from", bad}), ExitsWith(4));
  EXPECT_EQ(WholeSnapshotOf(app_), before);
  EXPECT_THAT(WholeSnapshotOf(home_), IsEmpty());
  ASSERT_THAT(Fix(app_, {"--from", Pack({.release = 3})}),
              ExitsWith(0, "as proven there"));
  EXPECT_TRUE(Exists(app_ / "librocblas.so.0.3"));
  EXPECT_FALSE(Exists(launcher_));
  EXPECT_THAT(Run({"doctor", app_}), ExitsWith(0));
  ExpectUndone(app_, before);
}

TEST_F(FixTest, ALibraryThatComputesWronglyIsReplacedFromTheArchive) {
  ASSERT_OK(RemoveTree(app_));
  ASSERT_OK(simulation::WriteTestLibrary(
      app_,
      {.flaw = simulation::Flaw::kWrongResults, .hip_major = HipMajor()}));
  EXPECT_THAT(Fix(app_, {"--from", Pack({.release = 2})}),
              ExitsWith(0, "Fixed"));
  EXPECT_TRUE(Exists(app_ / "lib/librocblas.so.0.2"));
}

TEST_F(FixTest, AnUndoGoesBackToASwapFromBeforeTheFix) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1030"}));
  ASSERT_THAT(Sync({"--from", Pack({.release = 2}), "--into", app_}),
              ExitsWith(0));
  const Snapshot before = SnapshotOf(app_);
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  ASSERT_THAT(Fix(app_, {"--from", Pack({.release = 3})}), ExitsWith(0));
  ASSERT_THAT(Fix(app_, {"--undo"}), ExitsWith(0));
  EXPECT_EQ(SnapshotOf(app_), before);
}

TEST_F(FixTest, ASharedLibraryStaysAndTheProgramGetsARootOfItsOwn) {
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  const Path shared = scratch_.path() / "shared";
  const Path command = app_ / "llama-cli";
  ASSERT_OK(RemoveTree(app_));
  PutBlas(shared, {"gfx1030"});
  PutCommand(command);
  Patch(command, {"--add-needed", "librocblas.so.0"});
  Patch(command, {"--set-rpath", shared});
  const Snapshot before = WholeSnapshotOf(app_);
  const Snapshot theirs = WholeSnapshotOf(shared);
  ASSERT_THAT(Fix(command, {"--from", Pack({.release = 2})}),
              ExitsWith(0, "no other program looks"));
  EXPECT_EQ(WholeSnapshotOf(shared), theirs);
  EXPECT_THAT(Start({home_ / ".local/bin/llama-cli-gpu", "LD_LIBRARY_PATH"}),
              ExitsWith(0, "/rocblas/0.2-"));
  EXPECT_THAT(Run({"doctor", command}), ExitsWith(0));
  ExpectUndone(command, before);

  // No library path comes before an RPATH.
  Patch(command, {"--force-rpath", "--set-rpath", shared});
  EXPECT_THAT(Fix(command, {"--from", Pack({.release = 2})}), ExitsWith(3));
  EXPECT_THAT(WholeSnapshotOf(home_), IsEmpty());
}

TEST_F(FixTest, APublicChannelServesItWithNoTokenAndNoEnrolment) {
  ASSERT_OK(host_.ReplaceGpus({"gfx906"}));
  const TestServer server = TestServer::Start().value();
  ASSERT_THAT(server.Run({"upload", Pack({.release = 2})}), ExitsWith(0));
  EXPECT_THAT(Fix(app_, {"--server", server.address()}), ExitsWith(6));
  ASSERT_THAT(server.Run({"channel", "set", "stable", "--public"}),
              ExitsWith(0));
  EXPECT_THAT(Fix(app_, {"--server", server.address()}), ExitsWith(0, "Fixed"));
  EXPECT_THAT(server.Run({"host", "list"}).output, Not(HasSubstr("gfx906")));
}

TEST_F(FixTest, OllamaIsToldToUseAnIntegratedGpuThatIsAllThereIs) {
  const Path ollama = scratch_.path() / "lib/ollama";
  PutBlas(ollama / "rocm_v7_2", {"gfx1030"});
  PutEngine(ollama / "rocm_v7_2/libggml-hip.so", {"gfx1030"});
  EXPECT_THAT(Fix(ollama, {"--dry-run"}).output, Not(HasSubstr("IGPU")));
  ASSERT_OK(host_.ReplaceGpus({"gfx1035"}));
  EXPECT_THAT(Run({"doctor", ollama}), ExitsWith(1, "OLLAMA_IGPU_ENABLE"));
  EXPECT_THAT(Fix(ollama), ExitsWith(0, "OLLAMA_IGPU_ENABLE=1"));
  EXPECT_THAT(Run({"doctor", ollama}), ExitsWith(0));
}

TEST_F(FixTest, AServiceGetsADropInThatWinsOverItsOwnFiles) {
  const Path units = Machine() / "etc/systemd/system";
  const Path settings = Machine() / "etc/default/llama";
  ASSERT_OK(fixtures::Put(settings, "HSA_OVERRIDE_GFX_VERSION=\"11.0.0\"\n"));
  ASSERT_OK(fixtures::Put(
      units / "llama.service",
      absl::StrCat("[Service]\nExecStart=\"", app_.string(),
                   "/llama-cli\"\nEnvironmentFile=-", settings.string(),
                   "\nEnvironment=HSA_OVERRIDE_GFX_VERSION_1=9.0.0\n")));
  const Snapshot before = WholeSnapshotOf(Machine() / "etc");
  ASSERT_THAT(Fix("llama"), ExitsWith(0, "systemctl restart 'llama.service'"));
  EXPECT_THAT(
      *ReadFile(units / "llama.service.d/zz-gfxdepot.conf"),
      AllOf(HasSubstr(R"(Environment="HSA_OVERRIDE_GFX_VERSION=10.3.0")"),
            HasSubstr(R"(UnsetEnvironment="HSA_OVERRIDE_GFX_VERSION_1")"),
            HasSubstr("zz-gfxdepot.env")));
  EXPECT_THAT(WholeSnapshotOf(home_), IsEmpty());
  EXPECT_THAT(Run({"doctor", app_}), ExitsWith(0));
  ASSERT_THAT(Fix(app_, {"--undo"}), ExitsWith(0, "daemon-reload"));
  EXPECT_EQ(WholeSnapshotOf(Machine() / "etc"), before);
  EXPECT_FALSE(Exists(Machine() / "var"));
}

TEST_F(FixTest, WhatAUnitSetsItselfIsKeptOutdoneOrNamed) {
  const Path unit = Machine() / "etc/systemd/system/llama.service";
  const auto write = [&](const std::string& wrapper, const std::string& value) {
    ASSERT_OK(
        fixtures::Put(unit, absl::StrCat("[Service]\nExecStart=", wrapper, "\"",
                                         app_.string(), "/llama-cli\"\n")));
    ASSERT_OK(fixtures::Put(
        unit.string() + ".d/zz-override.conf",
        absl::StrCat("[Service]\nEnvironment=", kOverride, "=", value)));
  };
  write("", "10.3.0");
  EXPECT_THAT(Run({"fix", app_}), ExitsWith(0, "as proven there"));
  write("/usr/bin/env HSA_OVERRIDE_GFX_VERSION=11.0.0 ", "10.3.0");
  EXPECT_THAT(Fix(app_), ExitsWith(3, "no fix can undo that"));
  write("", "11.0.0");
  EXPECT_THAT(Fix(app_), ExitsWith(0, "Fixed"));
  EXPECT_THAT(NamesIn(unit.string() + ".d").back(), HasSubstr("gfxdepot"));
}

TEST_F(FixTest, ALauncherBringsTheFolderThatACommandDoesNotFind) {
  Patch(app_ / "llama-cli", {"--add-needed", "libggml-hip.so"});
  ASSERT_THAT(Fix(app_), ExitsWith(0, "LD_LIBRARY_PATH"));
  EXPECT_EQ(Start({launcher_, kOverride}).output, "10.3.0\n");
}

TEST_F(FixTest, ALinkThatAnUpdateTurnsStillLeadsToTheProgram) {
  const Path current = scratch_.path() / "current";
  ASSERT_OK(MakeLink(app_, current));
  ASSERT_THAT(Fix(current / "llama-cli"), ExitsWith(0));
  ASSERT_OK(Rename(app_, scratch_.path() / "2.0"));
  ASSERT_OK(RemoveFile(current));
  ASSERT_OK(MakeLink("2.0", current));
  EXPECT_EQ(Start({home_ / ".local/bin/llama-cli-gpu", kOverride}).output,
            "10.3.0\n");
}

TEST_F(FixTest, AVirtualEnvironmentGetsAHookThatKeepsASchedulersChoice) {
  ASSERT_OK(host_.ReplaceGpus({"gfx90c", "gfx1031", "gfx1031"}));
  ASSERT_OK(RemoveTree(app_));
  ASSERT_THAT(Start({"/usr/bin/python3", "-m", "venv", "--without-pip", app_}),
              ExitsWith(0));
  const Path python = app_ / "lib" / NamesIn(app_ / "lib").at(0);
  PutEngine(python / "site-packages/torch/lib/libtorch_hip.so", {"gfx1030"});
  const Snapshot before = WholeSnapshotOf(app_);
  environment_["VIRTUAL_ENV"] = app_;
  ASSERT_THAT(Run({"fix", "--yes"}), ExitsWith(0, "that environment alone"));
  const Arguments show = {
      app_ / "bin/python", "-Bc",
      "import os; print(*map(os.environ.get, ['HSA_OVERRIDE_GFX_VERSION', "
      "'ROCR_VISIBLE_DEVICES', 'HIP_VISIBLE_DEVICES']))"};
  EXPECT_EQ(Start(show, {{kOverride, "9.0.0"}}).output, "10.3.0 1,2 0,1\n");
  EXPECT_EQ(Start(show, {{"HIP_VISIBLE_DEVICES", "2"}}).output,
            "10.3.0 None 2\n");
  EXPECT_EQ(Start(show, {{"HIP_VISIBLE_DEVICES", "0,2"}}).output,
            "10.3.0 2 0\n");
  EXPECT_EQ(Start(show, {{"ROCR_VISIBLE_DEVICES", "0"}}).output,
            "None 0 None\n");
  ExpectUndone(app_ / "bin/python", before);
}

TEST_F(FixTest, ItKeepsWithinTheDevicesThatTheUserHasMadeVisible) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1010", "gfx1031"}));
  environment_["HIP_VISIBLE_DEVICES"] = "0";
  EXPECT_THAT(Fix(app_), ExitsWith(3, "gfx1010"));
  environment_["HIP_VISIBLE_DEVICES"] = "1";
  ASSERT_THAT(Fix(app_), ExitsWith(0, "as proven there"));
  EXPECT_EQ(
      Start({launcher_, "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}).output,
      "1\n0\n");
  EXPECT_EQ(Start({launcher_, "HIP_VISIBLE_DEVICES", kOverride},
                  {{"HIP_VISIBLE_DEVICES", "0"}})
                .output,
            "0\n");
}

TEST_F(FixTest, AfterAnUpdateItStillStartsAndIsJudgedAnew) {
  ASSERT_THAT(Fix(app_), ExitsWith(0));
  ASSERT_OK(RemoveTree(app_));
  PutEngine(app_ / "libggml-hip.so", {"gfx1031"});
  PutCommand(app_ / "llama-cli");
  EXPECT_EQ(Start({launcher_, kOverride}).output, "10.3.0\n");
  EXPECT_THAT(Run({"doctor", app_}), ExitsWith(1, "gfxdepot fix"));
  EXPECT_THAT(Run({"fix", "--yes"}), ExitsWith(0, "no longer needs"));
  EXPECT_THAT(Start({launcher_, "HOME"}), ExitsWith(0));
  EXPECT_EQ(Start({launcher_, kOverride}).output, "");
  ASSERT_OK(RemoveTree(app_));
  ExpectUndone(app_, {});
}

TEST_F(FixTest, TheAgentRenewsTheFixOfAProgramThatHasChanged) {
  ASSERT_THAT(Fix(app_), ExitsWith(0));
  const TestServer server = TestServer::Start().value();
  ASSERT_OK(RemoveTree(app_));
  PutEngine(app_ / "libggml-hip.so", {"gfx1032"});
  PutCommand(app_ / "llama-cli");
  Process agent = Process::Start(Gfxdepot({"agent", "--root", root_},
                                          server.environment(environment_)))
                      .value();
  ASSERT_OK(agent.AwaitLine("Its fix was renewed"));
  EXPECT_EQ(Start({launcher_, kOverride}).output, "10.3.2\n");
}

TEST_F(FixTest, AnotherGpuDoesNotGetTheOldOnesOverride) {
  ASSERT_THAT(Fix(app_), ExitsWith(0));
  ASSERT_OK(host_.ReplaceGpus({"gfx1201"}));
  EXPECT_THAT(Start({launcher_, kOverride}), ExitsWith(1, "for other GPUs"));
}

TEST_F(FixTest, SomebodyElsesFileIsNeverReplacedOrRemoved) {
  ASSERT_OK(fixtures::Put(launcher_, "mine"));
  const std::string chosen =
      OutputOf<v1::FixReport>(Fix(app_, {"--json"})).programs(0).launcher();
  EXPECT_EQ(Start({chosen, kOverride}).output, "10.3.0\n");
  ASSERT_OK(fixtures::Put(chosen, *ReadFile(chosen) + "# and mine\n"));
  EXPECT_THAT(Fix(app_), ExitsWith(1, "not as gfxdepot wrote it"));
  EXPECT_THAT(Fix(app_, {"--undo"}), ExitsWith(0, "changed by hand"));
  EXPECT_TRUE(Exists(chosen));
  EXPECT_THAT(ReadFile(launcher_), IsOkAndHolds("mine"));
}

}  // namespace
}  // namespace gfxdepot::tests
