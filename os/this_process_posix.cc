#include <malloc.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "absl/strings/str_split.h"
#include "os/error_posix.h"
#include "os/lookup.h"
#include "os/this_process.h"

namespace gfxdepot {
namespace {

constexpr mode_t kSharingMask = 022;

// Posting to it is among the few things that a signal handler may do.
sem_t signalled;

std::stop_token Listen() {
  sem_init(&signalled, 0, 0);
  std::stop_source source;
  std::thread([source]() mutable {
    while (sem_wait(&signalled) != 0) {
    }
    source.request_stop();
  }).detach();
  struct sigaction action = {};
  action.sa_handler = [](int) { sem_post(&signalled); };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
  return source.get_token();
}

}  // namespace

std::vector<std::string> StartProgram(int count, const char* const* words) {
  // Without UTF-8 here, libarchive drops names that are not ASCII.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  return {words, words + count};
}

std::optional<std::string> GetVariable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Variables ChangedEnvironment(const EnvironmentChanges& changes) {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::pair<std::string, std::string> variable =
        absl::StrSplit(*entry, absl::MaxSplits('=', 1));
    variables.insert(variable);
  }
  for (const auto& [name, value] : changes) {
    if (value) {
      variables[name] = *value;
    } else {
      variables.erase(name);
    }
  }
  return variables;
}

Path ProgramFile() { return ReadLink("/proc/self/exe").value_or(""); }

bool TerminalCanRedraw() {
  return isatty(STDERR_FILENO) == 1 &&
         GetVariable("TERM").value_or("dumb") != "dumb";
}

std::stop_token ListenForStop() {
  static const std::stop_token token = Listen();
  return token;
}

void TellServiceReady() { sd_notify(0, "READY=1"); }

void TellServiceStatus(const std::string& line) {
  sd_notify(0, ("STATUS=" + line).c_str());
}

void TellServiceStopping() { sd_notify(0, "STOPPING=1"); }

absl::Status ReplaceProcess(std::vector<std::string> arguments,
                            const EnvironmentChanges& changes) {
  for (const auto& [name, value] : changes) {
    if (value) {
      setenv(name.c_str(), value->c_str(), /*overwrite=*/1);
    } else {
      unsetenv(name.c_str());
    }
  }
  std::vector<char*> words(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();
  execvp(arguments[0].c_str(), words.data());
  return SystemError("cannot run " + arguments[0]);
}

void ShareNewFiles() { umask(kSharingMask); }

void WhileSharingNewFiles(absl::FunctionRef<void()> work) {
  const mode_t own = umask(kSharingMask);
  work();
  umask(own);
}

void SurviveFileSizeLimit() { signal(SIGXFSZ, SIG_IGN); }

void RaiseOpenFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void TuneHeapForLargeBuffers() {
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

void TrimHeaps() { malloc_trim(0); }

}  // namespace gfxdepot
