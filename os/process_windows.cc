#include <windows.h>

#include <algorithm>
#include <array>
#include <memory>
#include <thread>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "os/child_output.h"
#include "os/launch_windows.h"
#include "os/process.h"
#include "os/rights_windows.h"

namespace gfxdepot {
namespace {

using Ending = ProcessResult::Ending;

// How long a killed child gets to die before it is left to the driver.
constexpr DWORD kDyingMilliseconds = 5000;

// What the child has written. It is shared with the threads that read, which a
// stuck child keeps for ever.
struct Inbox {
  const Handle news = Own(CreateEventW(nullptr, FALSE, FALSE, nullptr));
  absl::Mutex mutex;
  // With whether it went to standard error.
  std::vector<std::pair<bool, std::string>> texts ABSL_GUARDED_BY(mutex);
  int open_streams ABSL_GUARDED_BY(mutex) = 0;
};

void ReadToEnd(Handle pipe, bool is_error,
               const std::shared_ptr<Inbox>& inbox) {
  std::array<char, 65536> buffer;
  for (bool open = true; open;) {
    DWORD size = 0;
    open = ::ReadFile(pipe.get(), buffer.data(), buffer.size(), &size, nullptr);
    const absl::MutexLock lock(&inbox->mutex);
    if (size > 0) {
      inbox->texts.emplace_back(is_error, std::string(buffer.data(), size));
    }
    if (!open) --inbox->open_streams;
    SetEvent(inbox->news.get());
  }
}

// A process that an exception ends exits with that exception's code.
void NoteExit(DWORD code, ProcessResult& result) {
  constexpr DWORD kStartDuringLogoff = 0xC000026B;
  const bool from_outside = code == STATUS_CONTROL_C_EXIT ||
                            code == DBG_TERMINATE_PROCESS ||
                            code == kStartDuringLogoff;
  if (!from_outside && (code < 0x80000000 || code >= 0xF0000000)) {
    result.exit_code = code;
    return;
  }
  result.ending = from_outside ? Ending::kKilled : Ending::kCrashed;
  result.cause = code == STATUS_ACCESS_VIOLATION
                     ? "an access violation"
                     : absl::StrFormat("status 0x%08X", code);
}

// A child in a job of its own, which Windows ends when this process does.
class Child {
 public:
  explicit Child(const ProcessOptions& options) : options_(options) {}

  absl::Status Start() {
    ASSIGN_OR_RETURN(const std::optional<File> own_input, OwnInput());
    HANDLE input = LongToHandle(
        (own_input ? *own_input : *options_.input_file).descriptor());
    // A crash must not wait for somebody to close a message.
    job_ = CreateMortalJob(JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION);
    const Handle token = options_.account ? OrdinaryToken() : Handle();
    const Handle output = OpenPipe(/*is_error=*/false);
    const Handle errors = OpenPipe(/*is_error=*/true);
    if (job_ == nullptr || output == nullptr || errors == nullptr ||
        (options_.account && token == nullptr) ||
        !SetFilePointerEx(input, {}, nullptr, FILE_BEGIN)) {
      return SystemError("cannot start " + options_.arguments[0]);
    }
    ASSIGN_OR_RETURN(process_,
                     StartProcess({options_.arguments,
                                   options_.environment,
                                   options_.folder,
                                   {input, output.get(), errors.get()},
                                   job_.get(),
                                   token.get(),
                                   CREATE_NO_WINDOW},
                                  "cannot start"));
    if (options_.on_start) options_.on_start(GetProcessId(process_.get()));
    return absl::OkStatus();
  }

  ProcessResult Wait(absl::Duration timeout, const std::stop_token& cancel) && {
    const std::stop_callback wake(cancel,
                                  [this] { SetEvent(inbox_->news.get()); });
    const bool by_itself = Collect(timeout, cancel);
    TerminateJobObject(job_.get(), STATUS_CONTROL_C_EXIT);
    WaitForSingleObject(process_.get(), kDyingMilliseconds);
    while (TakeNews() &&
           WaitForSingleObject(inbox_->news.get(), kDyingMilliseconds) ==
               WAIT_OBJECT_0) {
    }
    ProcessResult result = written_.Take();
    DWORD code = 0;
    if (by_itself && GetExitCodeProcess(process_.get(), &code)) {
      NoteExit(code, result);
    } else {
      result.ending =
          cancel.stop_requested() ? Ending::kCancelled : Ending::kTimedOut;
    }
    return result;
  }

 private:
  // Nothing if the options have a file.
  absl::StatusOr<std::optional<File>> OwnInput() const {
    if (options_.input_file != nullptr) return std::nullopt;
    ASSIGN_OR_RETURN(File file, File::CreateScratch());
    RETURN_IF_ERROR(file.WriteAt(0, options_.input));
    return file;
  }

  // Returns the child's end. Its reader ends when that is closed.
  Handle OpenPipe(bool is_error) {
    HANDLE reading = nullptr;
    HANDLE writing = nullptr;
    if (!CreatePipe(&reading, &writing, nullptr, 65536)) return {};
    const absl::MutexLock lock(&inbox_->mutex);
    ++inbox_->open_streams;
    std::thread(ReadToEnd, Own(reading), is_error, inbox_).detach();
    return Own(writing);
  }

  // Reads until the child ends. False if the timeout or `cancel` comes first.
  bool Collect(absl::Duration timeout, const std::stop_token& cancel) {
    written_.StartClock();
    const std::array watched = {process_.get(), inbox_->news.get()};
    while (WaitForMultipleObjects(watched.size(), watched.data(), FALSE,
                                  written_.MillisecondsLeft(timeout)) !=
           WAIT_OBJECT_0) {
      TakeNews();
      if (cancel.stop_requested() ||
          written_.Left(timeout) <= absl::ZeroDuration()) {
        return false;
      }
    }
    return true;
  }

  // Whether more may come.
  bool TakeNews() {
    absl::ReleasableMutexLock lock(&inbox_->mutex);
    const auto texts = std::exchange(inbox_->texts, {});
    const bool open = inbox_->open_streams > 0;
    lock.Release();
    for (const auto& [is_error, text] : texts) written_.Add(is_error, text);
    return open;
  }

  const ProcessOptions& options_;
  const std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  Handle job_;
  Handle process_;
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
