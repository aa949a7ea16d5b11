// A service would run where no user is signed in, and HIP may see no GPU there.
// So the agent starts with its user, under a keeper.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/pause.h"
#include "cli/host/autostart.h"
#include "os/desktop_windows.h"
#include "os/launch_windows.h"
#include "os/machine.h"
#include "os/process.h"
#include "os/registry_windows.h"
#include "proto/sync.pb.h"

namespace gfxdepot::cli {
namespace {

using Words = std::vector<std::string>;

constexpr uint64_t kLongestLog = 4 << 20;

// What Windows runs at each sign-in. It may be no longer than 260 characters.
const RegistryValue kAtSignIn = {
    RegistryValue::Hive::kUser,
    R"(Software\Microsoft\Windows\CurrentVersion\Run)", "gfxdepot"};
// As one command line: the agent's working folder, then its words.
const RegistryValue kAgent = {RegistryValue::Hive::kUser,
                              R"(Software\gfxdepot)", "agent"};

Path OwnFolder() { return UserDataFolder() / "gfxdepot"; }
Path LogFile() { return OwnFolder() / "agent.log"; }

// The keeper holds it.
absl::StatusOr<File> TakeLock(absl::Duration patience) {
  RETURN_IF_ERROR(MakeFolders(OwnFolder()));
  ASSIGN_OR_RETURN(File lock,
                   File::Open(OwnFolder() / "autostart.lock", OpenMode::kLock));
  const absl::Time end = absl::Now() + patience;
  for (absl::Status locked; !(locked = lock.TryLock()).ok();) {
    if (!absl::IsAborted(locked) || absl::Now() > end) return locked;
    absl::SleepFor(absl::Milliseconds(100));
  }
  return lock;
}

absl::Status Stop() {
  RETURN_IF_ERROR(kAtSignIn.Remove());
  RETURN_IF_ERROR(kAgent.Remove());
  return TakeLock(absl::Minutes(1)).status();
}

absl::Status Start(const std::string& agent) {
  const Words keeper = {"autostart", "run"};
  RETURN_IF_ERROR(kAgent.Set(agent));
  RETURN_IF_ERROR(kAtSignIn.Set(absl::StrCat("\"", ProgramFile().native(),
                                             "\" ", JoinCommandLine(keeper))));
  return StartInBackground(keeper);
}

// Without what is for one run alone: the root has its credential by then. A
// variable may have named the root or the config file.
Words LastingWords(const Flags& flags, const agent::Root& root) {
  Words words = {AbsoluteOrSame(".").native()};
  const Words& given = flags.words();
  for (size_t i = 1; i < given.size(); ++i) {
    const std::string name = given[i].substr(0, given[i].find('='));
    constexpr std::array kWithValue = {"--token-file", "--forget", "--root",
                                       "--config"};
    if (std::ranges::count(kWithValue, name) > 0) {
      i += name == given[i];
    } else if (name != "--autostart" && name != "--retry") {
      words.push_back(given[i]);
    }
  }
  words.emplace_back("--autostart=false");
  if (!root.program_folder()) words.push_back("--root=" + root.name());
  if (!flags.config_file().empty()) {
    words.push_back("--config=" + flags.config_file());
  }
  return words;
}

// A log that cannot be written must not stop the agent.
void AppendToLog(absl::string_view text) {
  if (ExamineEntry(LogFile()).value_or(FileInfo()).size > kLongestLog) {
    Rename(LogFile(), LogFile().string() + ".old").IgnoreError();
  }
  const absl::StatusOr<File> log = File::Open(
      LogFile(), Exists(LogFile()) ? OpenMode::kWrite : OpenMode::kCreate);
  if (log.ok()) log->WriteAt(log->Size().value_or(0), text).IgnoreError();
}

// The keeper runs the agent, again if it ends, until the registry says
// otherwise.
absl::StatusOr<ExitCode> Keep(Flags& flags, Output& /*output*/) {
  RETURN_IF_ERROR(flags.Parse());
  const std::optional<std::string> line = kAgent.Text();
  if (!line) {
    return absl::FailedPreconditionError(
        "no agent is set up; run `gfxdepot agent --autostart`");
  }
  ASSIGN_OR_RETURN(const File lock, TakeLock(absl::ZeroDuration()));
  LeaveWindow();
  ProcessOptions agent = {
      .arguments = SplitCommandLine(*line),
      .output_limit = 0,
      .on_output = [](bool, absl::string_view text) { AppendToLog(text); }};
  if (IsFolder(agent.arguments[0])) agent.folder = agent.arguments[0];
  agent.arguments[0] = ProgramFile();
  const std::jthread runner([&](const std::stop_token& stop) {
    do {
      const auto ended = RunProcess(agent, absl::InfiniteDuration(), stop);
      AppendToLog(absl::StrCat(
          "The agent ",
          ended.ok() ? DescribeEnding(*ended) : ended.status().message(),
          ".\n"));
    } while (Pause(absl::Seconds(30), stop));
  });
  while (kAgent.Text() == line) absl::SleepFor(absl::Milliseconds(500));
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> TurnOff(Flags& flags, Output& output) {
  RETURN_IF_ERROR(flags.Parse());
  RETURN_IF_ERROR(Stop());
  output.Line("No agent runs or starts by itself now. Its libraries stay.");
  output.Answer(v1::SyncReport());
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"autostart off", "Stop the agent that `agent --autostart` has set up",
     TurnOff},
    {"autostart run", "Keep that agent running; Windows does this at sign-in",
     Keep}};

}  // namespace

void AddAutostartFlag(Flags& flags, bool& wanted) {
  flags.Add("--autostart", &wanted,
            "Enrol, and run in the background, now and after each sign-in");
}

absl::Status SetUpAutostart(const Flags& flags, const agent::Root& root,
                            absl::FunctionRef<absl::Status()> enrol) {
  const std::optional<std::string> earlier = kAgent.Text();
  RETURN_IF_ERROR(Stop());
  if (absl::Status enrolled = enrol(); !enrolled.ok()) {
    if (earlier) enrolled.Update(Start(*earlier));
    return enrolled;
  }
  RETURN_IF_ERROR(Start(JoinCommandLine(LastingWords(flags, root))));
  Output::Note(absl::StrCat(
      "The agent runs in the background now, and after each sign-in. Its log "
      "is ",
      LogFile().native(), ", and `gfxdepot autostart off` ends it."));
  return absl::OkStatus();
}

}  // namespace gfxdepot::cli
