// `doctor` and `fix`, on Ollama where its installer puts it.

#include <pty.h>
#include <unistd.h>

#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "proto/failure.pb.h"
#include "proto/fix.pb.h"
#include "tests/harness/manual.h"
#include "tests/windows/pc.h"

namespace gfxdepot::tests {
namespace {

using simulation::Flaw;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Fix : public WindowsPc {
 protected:
  bool OllamaWorks() const { return Multiplies(ollama_ / "ollama.exe", rocm_); }

  // As from the desktop: in a console that is its own, where `keys` are typed.
  ProcessResult DoInOwnWindow(const Arguments& dropped,
                              const std::string& keys) const {
    termios raw{};
    cfmakeraw(&raw);
    int keyboard = -1;
    int terminal = -1;
    EXPECT_EQ(openpty(&keyboard, &terminal, nullptr, &raw, nullptr), 0);
    const absl::Cleanup unplug = [&] {
      close(keyboard);
      close(terminal);
    };
    EXPECT_EQ(write(keyboard, keys.data(), keys.size()), keys.size());
    ProcessOptions options = Exe(dropped);
    options.arguments.insert(
        options.arguments.begin(),
        {"sh", "-c", R"(exec "$@" 0<>"$0" 2>&1)", ttyname(terminal)});
    return Run(options);
  }

  const Path rocm_ = InstallOllama(ollama_);
  const std::map<std::string, std::string> original_ = ContentOf(ollama_);
};

TEST_F(Fix, A780MsOllamaIsDiagnosedFixedProvenAndRestored) {
  ASSERT_FALSE(OllamaWorks());
  EXPECT_THAT(Do({"doctor"}), ExitsWith(1, "no code for gfx1103"));

  const v1::ProgramFix fix =
      Ask<v1::FixReport>({"fix", "--from", ForWindows(Pack()), "--yes"})
          .programs(0);
  EXPECT_EQ(fix.action(), v1::ProgramFix::ACTION_FIXED);
  EXPECT_TRUE(fix.proven());
  const auto rocblas = std::ranges::find(fix.results(), "rocblas",
                                         &v1::ValidationResult::library);
  ASSERT_NE(rocblas, fix.results().end());
  EXPECT_EQ(rocblas->depth(), v1::DEPTH_COMPUTED);
  EXPECT_EQ(rocblas->computed_code_file_count(), 2);
  EXPECT_THAT(
      rocblas->loaded_files(),
      Contains(HasSubstr("rocm/rocblas/library/Kernels.so-000-gfx1103")));
  EXPECT_TRUE(OllamaWorks());
  EXPECT_THAT(Findings(), IsEmpty());

  ASSERT_THAT(Do({"fix", "--undo", "--yes"}), ExitsWith(0, "all is as it was"));
  EXPECT_EQ(ContentOf(ollama_), original_);
}

TEST_F(Fix, AWrongACrashingAndAHangingDllAreKeptOut) {
  int release = 2;
  for (const auto& [flaw, outcome] :
       {std::pair(Flaw::kWrongResults, v1::OUTCOME_WRONG_RESULT),
        {Flaw::kCrash, v1::OUTCOME_CRASH},
        {Flaw::kHang, v1::OUTCOME_TIMEOUT}}) {
    const auto report = Ask<v1::FixReport>(
        {"fix", "--from", ForWindows(Pack(release++, flaw)), "--yes",
         "--check-timeout", flaw == Flaw::kHang ? "10s" : "2m"},
        4);
    EXPECT_EQ(report.programs(0).results(0).outcome(), outcome);
    EXPECT_EQ(ContentOf(ollama_), original_);
  }
}

TEST_F(Fix, ASyncThatFailsLeavesNothingInTheFolder) {
  EXPECT_THAT(Do({"sync", "--into", ForWindows(ollama_), "--from",
                  ForWindows(Pack(2, Flaw::kWrongResults))}),
              ExitsWith(4, "wrong result"));
  EXPECT_EQ(ContentOf(ollama_), original_);
}

TEST_F(Fix, AHangingCheckDoesNotOutliveGfxdepot) {
  const auto checker_runs = [&] {
    return Run(UnderWine(
                   {Built("program.exe"), "find", "gfxdepot-gpucheck.exe"}))
               .exit_code == 0;
  };
  ASSERT_OK_AND_ASSIGN(
      Process sync, Process::Start(Exe(
                        {"sync", "--from", ForWindows(Pack(2, Flaw::kHang))})));
  ASSERT_OK(sync.AwaitLine("validating"));
  for (int tries = 0; !checker_runs(); ++tries) ASSERT_LT(tries, 200);
  sync.Signal(SIGKILL);
  sync.Wait();
  for (int tries = 0; checker_runs(); ++tries) ASSERT_LT(tries, 50);
}

TEST_F(Fix, NamesTheProgramThatHoldsTheDll) {
  PlugIn({kRadeon7900});
  ASSERT_OK_AND_ASSIGN(
      Process ollama,
      Process::Start(UnderWine({ForWindows(ollama_ / "ollama.exe"), "from",
                                ForWindows(rocm_), "multiply", "hold"})));
  ASSERT_OK(ollama.AwaitLine("holding"));
  PlugIn({kRadeon780M});
  EXPECT_THAT(Do({"fix", "--from", ForWindows(Pack()), "--yes"}),
              ExitsWith(1, "ollama.exe (process "));
  EXPECT_EQ(ContentOf(ollama_), original_);
}

TEST_F(Fix, RidesOutAVirusScanner) {
  Copy(Built("gfxdepot.exe"), work_ / "gfxdepot.exe");
  environment_["FAULT_SCANNER"] = "1";
  ASSERT_THAT(Do({"fix", "--from", ForWindows(Pack()), "--yes"}), ExitsWith(0));
  EXPECT_TRUE(OllamaWorks());
  ASSERT_THAT(Do({"fix", "--undo", "--yes"}), ExitsWith(0));
  EXPECT_EQ(ContentOf(ollama_), original_);
}

class KilledFix : public Fix {
 protected:
  KilledFix() {
    Copy(Built("gfxdepot.exe"), work_ / "gfxdepot.exe");
    // So that no step waits for a check, or for HIP to be asked.
    EXPECT_OK(RemoveFile(work_ / "gfxdepot-gpucheck.exe"));
  }

  // False if it has fewer steps.
  bool KillAt(int step, const Arguments& arguments) {
    ProcessOptions options = Exe(arguments);
    options.environment["FAULT_DIE_AT"] = absl::StrCat(step);
    const ProcessResult result = Run(options);
    EXPECT_THAT(result, ::testing::AnyOf(ExitsWith(0), ExitsWith(99)));
    // A DLL never lies beside another build's kernels.
    const std::string dll = ReadFile(rocm_ / "rocblas.dll").value_or("");
    if (!dll.empty()) {
      EXPECT_EQ(
          Exists(rocm_ / "rocblas/library/TensileLibrary_lazy_gfx1103.dat"),
          dll != ReadFile(Built("amd/rocblas.dll")).value())
          << step;
    }
    return result.exit_code == 99;
  }

  const Arguments fix_ = {"fix",    ForWindows(ollama_),
                          "--from", ForWindows(Pack()),
                          "--yes",  "--no-validate"};
  const Arguments undo_ = {"fix", "--undo", "--yes"};
};

TEST_F(KilledFix, IsFinishedOrUndoneFromEveryStep) {
  int step = 1;
  for (; KillAt(step, fix_) && !HasFailure(); ++step) {
    if (step % 2 == 0) {
      ASSERT_THAT(Do(fix_), ExitsWith(0)) << step;
      EXPECT_TRUE(OllamaWorks()) << step;
    }
    ASSERT_THAT(Do(undo_), ExitsWith(0)) << step;
    ASSERT_EQ(ContentOf(ollama_), original_) << step;
  }
  EXPECT_GT(step, 15);
}

TEST_F(KilledFix, AnUndoIsFinishedFromEveryStep) {
  int step = 0;
  for (bool killed = true; killed && !HasFailure();) {
    ASSERT_THAT(Do(fix_), ExitsWith(0));
    killed = KillAt(++step, undo_);
    ASSERT_THAT(Do(undo_), ExitsWith(0)) << step;
    ASSERT_EQ(ContentOf(ollama_), original_) << step;
  }
  EXPECT_GT(step, 15);
}

TEST_F(Fix, SaysThatAFolderNeedsAnAdministratorBeforeItAsks) {
  Copy(Built("gfxdepot.exe"), work_ / "gfxdepot.exe");
  environment_["FAULT_CLOSED"] = "1";
  const Path sdk = disk_ / "Program Files/AMD/ROCm/6.2/bin";
  InstallRocblas(sdk);
  const auto before = ContentOf(sdk);
  EXPECT_THAT(Do({"doctor"}), ExitsWith(1, "takes an administrator"));
  EXPECT_EQ(Ask<v1::Failure>(
                {"fix", ForWindows(sdk), "--from", ForWindows(Pack())}, 6)
                .reason(),
            "NEEDS_ADMINISTRATOR");
  EXPECT_EQ(ContentOf(sdk), before);
  EXPECT_EQ(ContentOf(ollama_), original_);
  EXPECT_FALSE(Exists(local_ / "gfxdepot"));
}

TEST_F(Fix, ADoubleClickStartsItAndADroppedArchiveIsItsSource) {
  const ProcessResult clicked = DoInOwnWindow({}, "\r");
  EXPECT_THAT(clicked, ExitsWith(3, "drop it on"));
  EXPECT_THAT(clicked.output, HasSubstr("close this window"));
  EXPECT_THAT(DoInOwnWindow({ForWindows(Pack())}, "y\r\r"),
              ExitsWith(0, "Fixed"));
  EXPECT_TRUE(OllamaWorks());
  EXPECT_THAT(Do({}), ExitsWith(2, "Usage"));
}

// With the pack and the program where the page has them.
TEST_F(Fix, TheCommandsOfTheManualWork) {
  Copy(Pack(), work_ / "pack.7z");
  ASSERT_OK(Rename(ollama_, work_ / "Ollama"));
  std::string transcript;
  for (const std::string& line : LinesOfManual("windows.md", "powershell")) {
    SCOPED_TRACE(line);
    Arguments words = absl::StrSplit(
        absl::StrReplaceAll(line, {{R"(D:\AI)", ForWindows(work_)}}), ' ');
    ASSERT_EQ(words[0], R"(.\gfxdepot)");
    words.erase(words.begin());
    const ProcessResult result = Do(words);
    EXPECT_THAT(result, ExitsWith(words[0] == "doctor" ? 1 : 0));
    transcript += result.output;
  }
  for (const std::string& line : LinesOfManual("windows.md", "text")) {
    EXPECT_THAT(transcript, HasSubstr(line));
  }
  EXPECT_EQ(ContentOf(work_ / "Ollama"), original_);
}

TEST_F(Fix, ADllBesideTheProgramWinsSoThatOneIsSwapped) {
  InstallRocblas(ollama_);
  EXPECT_THAT(Do({"doctor"}), ExitsWith(1, "beside the program wins"));
  const auto before = ContentOf(rocm_);
  ASSERT_THAT(Do({"fix", "--from", ForWindows(Pack()), "--yes"}), ExitsWith(0));
  EXPECT_TRUE(OllamaWorks());
  EXPECT_EQ(ContentOf(rocm_), before);
}

TEST_F(Fix, TheOverrideDoesNothing) {
  environment_["HSA_OVERRIDE_GFX_VERSION"] = "11.0.0";
  EXPECT_THAT(Findings(), ElementsAre("STALE_OVERRIDE", "UNCOVERED_ARCH"));
  EXPECT_THAT(Do({"fix", "--yes"}), ExitsWith(3));
}

TEST_F(Fix, AnIntegratedGpuThatIsListedFirstIsHiddenByALauncher) {
  PlugIn({kRadeon780M, kRadeon7900});
  const Path llama = work_ / "llama & 100% (b1)";
  Copy(Built("program.exe"), llama / "llama-server.exe");
  Copy(Built("ggml-hip.dll"), llama / "ggml-hip.dll");
  InstallRocblas(llama);
  ASSERT_FALSE(Multiplies(llama / "llama-server.exe", llama));
  EXPECT_THAT(Do({"doctor", ForWindows(llama)}),
              ExitsWith(1, "$env:HIP_VISIBLE_DEVICES = '1'"));

  const v1::ProgramFix fix =
      Ask<v1::FixReport>({"fix", ForWindows(llama), "--yes"}).programs(0);
  EXPECT_TRUE(fix.proven());
  EXPECT_THAT(
      Run(UnderWine({"cmd", "/c", ForWindows(fix.launcher()), "multiply"})),
      ExitsWith(0, "the product is 42"));
  EXPECT_THAT(Findings({ForWindows(llama)}), IsEmpty());
  // A list of the user's own is narrowed, and never widened.
  environment_["HIP_VISIBLE_DEVICES"] = "0,1";
  EXPECT_THAT(Do({"env", "--into", ForWindows(llama), "--format", "cmd"}),
              ExitsWith(0, R"(set "HIP_VISIBLE_DEVICES=1")"));
}

TEST_F(Fix, OllamasOwnSettingGoesAmongTheUsersVariables) {
  ASSERT_OK(RemoveTree(ollama_));
  InstallOllama(ollama_, "rocm_v7_1");
  const auto setting = [&] {
    return Run(UnderWine(
        {"reg", "query", R"(HKCU\Environment)", "/v", "OLLAMA_IGPU_ENABLE"}));
  };
  const Arguments fix = {"fix", "--from", ForWindows(Pack()), "--yes"};
  EXPECT_THAT(Do(fix), ExitsWith(0, "your account's variables"));
  EXPECT_THAT(setting(), ExitsWith(0));
  EXPECT_THAT(Findings(), IsEmpty());
  EXPECT_THAT(Do(fix), ExitsWith(0, "needs no change"));
  EXPECT_THAT(Do({"fix", "--undo", "--yes"}), ExitsWith(0));
  EXPECT_THAT(setting(), ExitsWith(1));
}

TEST_F(Fix, AFoldersNameMustFitTheProgramsCodePage) {
  const Path spelled = work_ / "Größe";
  const Path unspelled = work_ / "显卡";
  const auto fix = [&](const Path& top) {
    return Do({"fix", ForWindows(top), "--from", ForWindows(Pack()), "--yes"});
  };
  const Path rocm = InstallOllama(spelled);
  EXPECT_THAT(fix(spelled), ExitsWith(0));
  EXPECT_TRUE(Multiplies(spelled / "ollama.exe", rocm));

  ASSERT_THAT(Do({"fix", "--undo", "--yes"}), ExitsWith(0));
  PlugIn({kRadeon7900});
  ASSERT_FALSE(Multiplies(unspelled / "ollama.exe", InstallOllama(unspelled)));
  EXPECT_THAT(Findings({ForWindows(unspelled)}), ElementsAre("UNUSABLE_PATH"));
  PlugIn({kRadeon780M});
  EXPECT_THAT(fix(unspelled), ExitsWith(3, "code page"));
  // This one's manifest asks for UTF-8.
  Copy(Built("gfxdepot-gpucheck.exe"), unspelled / "ollama.exe");
  EXPECT_THAT(fix(unspelled), ExitsWith(0, "as proven"));
}

TEST_F(Fix, ALibraryThatIsTooDeepOnlyWhileItIsStagedPasses) {
  const Path top = work_ / std::string(175, 'n');
  const Path rocm = InstallOllama(top);
  EXPECT_THAT(
      Do({"fix", ForWindows(top), "--from", ForWindows(Pack()), "--yes"}),
      ExitsWith(0, "as proven"));
  EXPECT_TRUE(Multiplies(top / "ollama.exe", rocm));
  const Path deeper = work_ / std::string(220, 'n');
  InstallOllama(deeper);
  EXPECT_THAT(Findings({ForWindows(deeper)}), Contains("UNUSABLE_PATH"));
}

}  // namespace

}  // namespace gfxdepot::tests
