#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "os/process.h"

namespace gfxdepot {
namespace {

// How long a killed child gets to die before it is left to the kernel.
constexpr std::chrono::seconds kDyingTime(5);

class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { Reset(); }

  int get() const { return number_; }
  void Reset(int number = -1) {
    if (number_ >= 0) close(number_);
    number_ = number;
  }

 private:
  int number_ = -1;
};

struct Pipe {
  bool Open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return false;
    reading.Reset(ends[0]);
    writing.Reset(ends[1]);
    return true;
  }

  Descriptor reading;
  Descriptor writing;
};

struct Stream {
  std::optional<std::string> NextLineWith(absl::string_view wanted) {
    for (size_t start = seen, end = 0;
         (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
      const absl::string_view line(text.data() + start, end - start);
      if (!absl::StrContains(line, wanted)) continue;
      seen = end + 1;
      return std::string(line);
    }
    return std::nullopt;
  }

  void KeepLast(size_t limit) {
    const size_t excess = text.size() - std::min(limit, text.size());
    text.erase(0, excess);
    seen -= std::min(seen, excess);
  }

  Pipe pipe;
  std::string text;
  size_t seen = 0;
};

std::vector<char*> NullTerminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The C library's wrappers would wait for threads that a fork leaves behind.
bool Become(const Account& account) {
  return syscall(SYS_setgroups, account.other_groups.size(),
                 account.other_groups.data()) == 0 &&
         syscall(SYS_setgid, account.group) == 0 &&
         syscall(SYS_setuid, account.user) == 0 &&
         prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

// Runs between fork and exec, so it must not allocate. Returns on failure.
void Execute(const ProcessOptions& options, const std::array<int, 3>& standard,
             char** arguments, char** environment, pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int number : {SIGPIPE, SIGINT, SIGTERM}) signal(number, SIG_DFL);
  for (int number = 0; number < 3; ++number) {
    if (dup2(standard[number], number) < 0) return;
  }
  if (setpgid(0, 0) != 0) return;
  if (!options.folder.empty() && chdir(options.folder.c_str()) != 0) return;
  if (options.account && !Become(*options.account)) return;
  // A change of user clears this request, so it comes last.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) return;
  execvpe(arguments[0], arguments, environment);
}

std::chrono::steady_clock::time_point DeadlineAfter(absl::Duration timeout) {
  return std::chrono::steady_clock::now() +
         absl::ToChronoMilliseconds(std::min(timeout, absl::Hours(1'000'000)));
}

}  // namespace

struct Process::State {
  absl::Status Fork(const ProcessOptions& options);
  void Supervise();
  void Collect();
  bool ReadSome(Stream& stream);

  pid_t id = -1;
  size_t output_limit = 0;
  Descriptor exit_event;
  std::mutex mutex;
  std::condition_variable_any changed;
  std::array<Stream, 2> streams;
  // Set once the child is reaped, after which `id` may be another process's.
  std::optional<int> wait_status;
};

absl::Status Process::State::Fork(const ProcessOptions& options) {
  const std::string action = "cannot start " + options.arguments[0];
  std::vector<std::string> arguments = options.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : ChangedEnvironment(options.environment)) {
    variables.push_back(absl::StrCat(name, "=", value));
  }
  std::vector<char*> argument_list = NullTerminated(arguments);
  std::vector<char*> variable_list = NullTerminated(variables);

  Descriptor input;
  input.Reset(memfd_create("input", MFD_CLOEXEC));
  exit_event.Reset(eventfd(0, EFD_CLOEXEC));
  Pipe failure;
  if (pwrite(input.get(), options.input.data(), options.input.size(), 0) !=
          std::ssize(options.input) ||
      exit_event.get() < 0 || !failure.Open() || !streams[0].pipe.Open() ||
      !streams[1].pipe.Open()) {
    return ErrnoError(action);
  }

  const pid_t parent = getpid();
  id = fork();
  if (id < 0) return ErrnoError(action);
  int error = 0;
  if (id == 0) {
    Execute(options,
            {input.get(), streams[0].pipe.writing.get(),
             streams[1].pipe.writing.get()},
            argument_list.data(), variable_list.data(), parent);
    error = errno;
    std::ignore = write(failure.writing.get(), &error, sizeof error);
    _exit(127);
  }
  failure.writing.Reset();
  for (Stream& stream : streams) {
    stream.pipe.writing.Reset();
    fcntl(stream.pipe.reading.get(), F_SETFL, O_NONBLOCK);
  }
  if (TEMP_FAILURE_RETRY(read(failure.reading.get(), &error, sizeof error)) <=
      0) {
    return absl::OkStatus();
  }
  waitpid(id, nullptr, 0);
  errno = error;
  return ErrnoError(action);
}

bool Process::State::ReadSome(Stream& stream) {
  std::array<char, 65536> buffer;
  const ssize_t size =
      read(stream.pipe.reading.get(), buffer.data(), buffer.size());
  if (size == 0) stream.pipe.reading.Reset();
  if (size <= 0) return false;
  const std::lock_guard lock(mutex);
  stream.text.append(buffer.data(), size);
  if (stream.text.size() / 2 > output_limit) stream.KeepLast(output_limit);
  changed.notify_all();
  return true;
}

void Process::State::Collect() {
  for (bool exited = false; !exited;) {
    std::array<pollfd, 3> watched = {
        {{streams[0].pipe.reading.get(), POLLIN, 0},
         {streams[1].pipe.reading.get(), POLLIN, 0},
         {exit_event.get(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    exited = watched[2].revents != 0;
    for (Stream& stream : streams) {
      // Enough to empty a pipe, and an end if a stray writer keeps it full.
      for (int reads = 0; reads < 32 && ReadSome(stream);) ++reads;
    }
  }
}

void Process::State::Supervise() {
  std::thread collector([this] { Collect(); });
  siginfo_t ignored;
  // Left unreaped, the child keeps its group's number from being reused.
  TEMP_FAILURE_RETRY(waitid(P_PID, id, &ignored, WEXITED | WNOWAIT));
  kill(-id, SIGKILL);
  eventfd_write(exit_event.get(), 1);
  collector.join();
  const std::lock_guard lock(mutex);
  waitpid(id, &wait_status.emplace(), 0);
  changed.notify_all();
}

absl::StatusOr<Process> Process::Start(const ProcessOptions& options) {
  if (options.arguments.empty()) return absl::InternalError("no program given");
  auto state = std::make_shared<State>();
  state->output_limit = options.output_limit;
  std::promise<absl::Status> promise;
  std::future<absl::Status> started = promise.get_future();
  // The kernel kills the child when the thread that forked it ends, so that
  // must be the thread that outlives it.
  std::thread([state, &options, promise = std::move(promise)]() mutable {
    absl::Status status = state->Fork(options);
    const bool running = status.ok();
    // Not copied: TSan cannot see the reference count in the system's Abseil.
    promise.set_value(std::move(status));
    if (running) state->Supervise();
  }).detach();
  RETURN_IF_ERROR(started.get());
  return Process(std::move(state));
}

Process::~Process() {
  if (state_ != nullptr) Wait(absl::ZeroDuration());
}

pid_t Process::id() const { return state_->id; }

absl::StatusOr<std::string> Process::AwaitLine(absl::string_view text,
                                               absl::Duration timeout) {
  std::optional<std::string> line;
  std::unique_lock lock(state_->mutex);
  const bool in_time =
      state_->changed.wait_until(lock, DeadlineAfter(timeout), [&] {
        for (Stream& stream : state_->streams) {
          if (!line) line = stream.NextLineWith(text);
        }
        return line || state_->wait_status;
      });
  lock.unlock();
  if (line) return *line;
  return absl::Status(
      in_time ? absl::StatusCode::kAborted
              : absl::StatusCode::kDeadlineExceeded,
      absl::StrCat("no line with \"", text, "\" came; the child wrote:\n",
                   Transcript()));
}

std::string Process::Transcript() const {
  const std::lock_guard lock(state_->mutex);
  return state_->streams[0].text + state_->streams[1].text;
}

void Process::Signal(int number) {
  const std::lock_guard lock(state_->mutex);
  if (!state_->wait_status) kill(state_->id, number);
}

ProcessResult Process::Wait(absl::Duration timeout,
                            const std::stop_token& cancel) {
  using Ending = ProcessResult::Ending;
  const auto ended = [this] { return state_->wait_status.has_value(); };
  ProcessResult result;
  std::unique_lock lock(state_->mutex);
  if (!state_->changed.wait_until(lock, cancel, DeadlineAfter(timeout),
                                  ended)) {
    result.ending =
        cancel.stop_requested() ? Ending::kCancelled : Ending::kTimedOut;
    kill(-state_->id, SIGKILL);
    kill(state_->id, SIGKILL);
    state_->changed.wait_for(lock, kDyingTime, ended);
  } else if (WIFEXITED(*state_->wait_status)) {
    result.exit_code = WEXITSTATUS(*state_->wait_status);
  } else {
    result.ending = Ending::kSignalled;
    result.signal = WTERMSIG(*state_->wait_status);
  }
  for (Stream& stream : state_->streams) stream.KeepLast(state_->output_limit);
  result.output = state_->streams[0].text;
  result.errors = state_->streams[1].text;
  return result;
}

absl::StatusOr<ProcessResult> RunProcess(const ProcessOptions& options,
                                         absl::Duration timeout,
                                         const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(Process process, Process::Start(options));
  return process.Wait(timeout, cancel);
}

std::string DescribeEnding(const ProcessResult& result) {
  switch (result.ending) {
    case ProcessResult::Ending::kExited:
      return absl::StrCat("exited with status ", result.exit_code);
    case ProcessResult::Ending::kSignalled: {
      const char* name = sigabbrev_np(result.signal);
      return name != nullptr
                 ? absl::StrCat("was killed by SIG", name)
                 : absl::StrCat("was killed by signal ", result.signal);
    }
    case ProcessResult::Ending::kTimedOut:
      return "ran out of time";
    case ProcessResult::Ending::kCancelled:
      break;
  }
  return "was cancelled";
}

absl::StatusOr<Account> FindAccount(
    const std::string& user, const std::vector<std::string>& more_groups) {
  std::vector<char> buffer(size_t{1} << 20);
  passwd entry{};
  passwd* found = nullptr;
  getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) return absl::NotFoundError("there is no user " + user);

  Account account{entry.pw_uid, entry.pw_gid, {}, entry.pw_dir};
  int count = NGROUPS_MAX;
  account.other_groups.resize(count);
  getgrouplist(user.c_str(), account.group, account.other_groups.data(),
               &count);
  account.other_groups.resize(count);
  for (const std::string& name : more_groups) {
    group details{};
    group* known = nullptr;
    getgrnam_r(name.c_str(), &details, buffer.data(), buffer.size(), &known);
    if (known != nullptr) account.other_groups.push_back(details.gr_gid);
  }
  return account;
}

}  // namespace gfxdepot
