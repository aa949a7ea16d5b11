#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "os/child_output.h"
#include "os/error_posix.h"
#include "os/process.h"

namespace gfxdepot {
namespace {

// How long a killed child gets to die before it is left to the kernel.
constexpr absl::Duration kDyingTime = absl::Seconds(5);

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
         syscall(SYS_setuid, account.id) == 0 &&
         prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

// Runs between fork and exec, so it must not allocate. Returns on failure.
void Execute(const Path& folder, const std::optional<Account>& account,
             const std::array<int, 3>& standard, char** arguments,
             char** environment, pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int number : {SIGPIPE, SIGINT, SIGTERM}) signal(number, SIG_DFL);
  for (int number = 0; number < 3; ++number) {
    if (dup2(standard[number], number) < 0) return;
  }
  if (setpgid(0, 0) != 0) return;
  const int program = account && std::strchr(arguments[0], '/') != nullptr
                          ? open(arguments[0], O_PATH | O_CLOEXEC)
                          : -1;
  if (!folder.empty() && chdir(folder.c_str()) != 0) return;
  if (account && !Become(*account)) return;
  // A change of user clears this request, so it comes last.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) return;
  execvpe(arguments[0], arguments, environment);
  if (errno != EACCES || program < 0) return;
  // A script's interpreter reads it through the descriptor.
  fcntl(program, F_SETFD, 0);
  fexecve(program, arguments, environment);
}

// A child in a process group of its own. The kernel kills it when the thread
// that forked it ends, so one thread starts it and waits for it.
class Child {
 public:
  explicit Child(const ProcessOptions& options) : options_(options) {}

  absl::Status Start() {
    const std::string action = "cannot start " + options_.arguments[0];
    std::vector<std::string> arguments = options_.arguments;
    std::vector<std::string> variables;
    for (const auto& [name, value] : ChangedEnvironment(options_.environment)) {
      variables.push_back(absl::StrCat(name, "=", value));
    }
    std::vector<char*> argument_list = NullTerminated(arguments);
    std::vector<char*> variable_list = NullTerminated(variables);

    Descriptor input;
    exited_->Reset(eventfd(0, EFD_CLOEXEC));
    cancelled_.Reset(eventfd(0, EFD_CLOEXEC));
    Pipe failure;
    if (!OpenInput(input) || exited_->get() < 0 || cancelled_.get() < 0 ||
        !failure.Open() || !output_.Open() || !errors_.Open()) {
      return SystemError(action);
    }

    const pid_t parent = getpid();
    id_ = fork();
    if (id_ < 0) return SystemError(action);
    int error = 0;
    if (id_ == 0) {
      Execute(options_.folder, options_.account,
              {input.get(), output_.writing.get(), errors_.writing.get()},
              argument_list.data(), variable_list.data(), parent);
      error = errno;
      std::ignore = write(failure.writing.get(), &error, sizeof error);
      _exit(127);
    }
    for (Pipe* pipe : {&failure, &output_, &errors_}) pipe->writing.Reset();
    for (Pipe* pipe : {&output_, &errors_}) {
      fcntl(pipe->reading.get(), F_SETFL, O_NONBLOCK);
    }
    if (TEMP_FAILURE_RETRY(read(failure.reading.get(), &error, sizeof error)) >
        0) {
      waitpid(id_, nullptr, 0);
      errno = error;
      return SystemError(action);
    }
    if (options_.on_start) options_.on_start(id_);
    return absl::OkStatus();
  }

  ProcessResult Wait(absl::Duration timeout, const std::stop_token& cancel) && {
    std::thread([id = id_, exited = exited_] {
      siginfo_t ignored;
      // Left unreaped, the child keeps its group's number from being reused.
      TEMP_FAILURE_RETRY(waitid(P_PID, id, &ignored, WEXITED | WNOWAIT));
      eventfd_write(exited->get(), 1);
    }).detach();
    const std::stop_callback wake(
        cancel, [this] { eventfd_write(cancelled_.get(), 1); });
    const bool by_itself = Collect(timeout, cancelled_.get());
    kill(-id_, SIGKILL);
    kill(id_, SIGKILL);
    int status = 0;
    if (by_itself || Collect(kDyingTime, -1)) {
      waitpid(id_, &status, 0);
    } else {
      std::thread([id = id_] { waitpid(id, nullptr, 0); }).detach();
    }
    ProcessResult result = written_.Take();
    if (!by_itself) {
      result.ending =
          cancel.stop_requested() ? Ending::kCancelled : Ending::kTimedOut;
    } else if (WIFEXITED(status)) {
      result.exit_code = WEXITSTATUS(status);
    } else {
      NoteSignal(WTERMSIG(status), result);
    }
    return result;
  }

 private:
  using Ending = ProcessResult::Ending;

  bool OpenInput(Descriptor& input) const {
    if (options_.input_file != nullptr) {
      input.Reset(fcntl(options_.input_file->descriptor(), F_DUPFD_CLOEXEC, 3));
      return lseek(input.get(), 0, SEEK_SET) == 0;
    }
    input.Reset(memfd_create("input", MFD_CLOEXEC));
    return pwrite(input.get(), options_.input.data(), options_.input.size(),
                  0) == std::ssize(options_.input);
  }

  // Reads until the child ends. False if the timeout or `event` comes first.
  bool Collect(absl::Duration timeout, int event) {
    written_.StartClock();
    while (true) {
      std::array<pollfd, 4> watched = {{{exited_->get(), POLLIN, 0},
                                        {event, POLLIN, 0},
                                        {output_.reading.get(), POLLIN, 0},
                                        {errors_.reading.get(), POLLIN, 0}}};
      poll(watched.data(), watched.size(), written_.MillisecondsLeft(timeout));
      Read(output_.reading, /*is_error=*/false);
      Read(errors_.reading, /*is_error=*/true);
      if (watched[0].revents != 0) return true;
      if (watched[1].revents != 0 ||
          written_.Left(timeout) <= absl::ZeroDuration()) {
        return false;
      }
    }
  }

  void Read(Descriptor& pipe, bool is_error) {
    std::array<char, 65536> buffer;
    // Enough to empty a pipe, and an end if a stray writer keeps it full.
    for (int reads = 0; reads < 32; ++reads) {
      const ssize_t size = read(pipe.get(), buffer.data(), buffer.size());
      if (size == 0) pipe.Reset();
      if (size <= 0) return;
      written_.Add(is_error, absl::string_view(buffer.data(), size));
    }
  }

  static void NoteSignal(int number, ProcessResult& result) {
    result.ending = number == SIGKILL || number == SIGTERM || number == SIGXFSZ
                        ? Ending::kKilled
                        : Ending::kCrashed;
    const char* name = sigabbrev_np(number);
    result.cause = name != nullptr ? absl::StrCat("SIG", name)
                                   : absl::StrCat("signal ", number);
  }

  const ProcessOptions& options_;
  pid_t id_ = -1;
  Pipe output_;
  Pipe errors_;
  // Shared with the thread that waits, which a stuck child keeps for ever.
  const std::shared_ptr<Descriptor> exited_ = std::make_shared<Descriptor>();
  Descriptor cancelled_;
  ChildOutput written_{options_};
};

}  // namespace

absl::StatusOr<ProcessResult> RunProcess(const ProcessOptions& options,
                                         absl::Duration timeout,
                                         const std::stop_token& cancel) {
  if (options.arguments.empty()) return absl::InternalError("no program given");
  Child child(options);
  RETURN_IF_ERROR(child.Start());
  return std::move(child).Wait(timeout, cancel);
}

}  // namespace gfxdepot
