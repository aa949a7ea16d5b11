// The failing file layer. Preloaded into a process, it stands in for libc's
// calls that change files. Writes through mmap, stdio or O_SYNC are not seen,
// and so are lost in a power cut unless they are synced.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <string>

#include "testing/faults/control.h"
#include "testing/faults/durable_image.h"

namespace gfxdepot::faults {
namespace {

using Path = std::filesystem::path;

enum class Action {
  kLook,    // Not counted.
  kGrow,    // Needs space.
  kChange,  // Needs none.
  kUnlink,  // Takes the name from the inode that has it.
  kSync,
  kSyncAll,
};

// A descriptor, or a name relative to one.
struct Subject {
  int descriptor;
  const char* name = nullptr;
};

// The layer's own calls pass through it.
thread_local bool inside = false;

Control* MapControl() {
  const char* folder = std::getenv(kControlVariable);
  if (folder == nullptr) return nullptr;
  // Directly, since other preloaded libraries may not be ready for calls.
  const int file = syscall(SYS_openat, AT_FDCWD,
                           (Path(folder) / kControlFile).c_str(), O_RDWR);
  const intptr_t address =
      syscall(SYS_mmap, nullptr, sizeof(Control), PROT_READ | PROT_WRITE,
              MAP_SHARED, file, off_t{0});
  if (address == -1) std::abort();
  syscall(SYS_close, file);
  return reinterpret_cast<Control*>(address);  // NOLINT(*-int-to-ptr)
}

Path LinkOf(int descriptor) {
  return descriptor == AT_FDCWD ? "/proc/self/cwd"
                                : "/proc/self/fd/" + std::to_string(descriptor);
}

// With every link resolved but the last part.
Path Locate(const Subject& subject) {
  std::error_code error;
  Path path = std::filesystem::read_symlink(LinkOf(subject.descriptor), error);
  if (subject.name == nullptr) return path;
  path /= subject.name;
  if (!path.has_filename()) path = path.parent_path();
  return std::filesystem::canonical(path.parent_path(), error) /
         path.filename();
}

// Counts the operation, and returns the errno that it gets, or 0.
int Strike(Control& control, const char* call, Action action,
           const Path& path) {
  const Effect effect = control.effect;
  if (effect == Effect::kNone) return 0;
  const int64_t number = ++control.operations;
  if (number < control.point) return 0;
  if (number == control.point) {
    std::snprintf(control.struck.data(), control.struck.size(), "%s %s", call,
                  path.c_str());
  }
  if (effect == Effect::kKill) raise(SIGKILL);
  if (effect == Effect::kDiskFull) return action == Action::kGrow ? ENOSPC : 0;
  return number == control.point ? EIO : 0;
}

// Syncs reach the image and not the disk, which keeps sweeps quick.
int64_t Perform(Control& control, Action action, const Subject& subject,
                const Path& path, const std::function<int64_t()>& real) {
  const DurableImage image(std::getenv(kControlVariable), control);
  if (action == Action::kSync || action == Action::kSyncAll) {
    ++control.syncs;
  } else if (subject.name != nullptr || action == Action::kChange) {
    ++control.namings;
  }
  if (action == Action::kSync) {
    image.Record(LinkOf(subject.descriptor));
    return 0;
  }
  if (action == Action::kSyncAll) {
    image.RecordTree(control.folder.data(), /*files=*/true);
    return 0;
  }
  struct stat info{};
  const bool last_name = action == Action::kUnlink &&
                         lstat(path.c_str(), &info) == 0 &&
                         (S_ISDIR(info.st_mode) || info.st_nlink == 1);
  const int64_t result = real();
  if (result == 0 && last_name) image.Forget(info.st_ino);
  return result;
}

int64_t Intercept(const char* call, Action action, const Subject& subject,
                  const std::function<int64_t()>& real) {
  if (inside || action == Action::kLook) return real();
  static Control* const control = MapControl();
  if (control == nullptr) return real();
  const Path path = Locate(subject);
  if (!(path / "").string().starts_with(
          (Path(control->folder.data()) / "").string())) {
    return real();
  }
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  inside = true;
  const int error = Strike(*control, call, action, path);
  const int64_t result =
      error == 0 ? Perform(*control, action, subject, path, real) : -1;
  inside = false;
  if (error != 0) errno = error;
  return result;
}

Action Opening(int flags) {
  if ((flags & O_CREAT) != 0) return Action::kGrow;
  return (flags & O_TRUNC) != 0 ? Action::kChange : Action::kLook;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CALL_THROUGH(name, arguments, action, ...)                  \
  static const auto real =                                          \
      reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name)); \
  return Intercept(#name, action, {__VA_ARGS__},                    \
                   [&]() -> int64_t { return real arguments; })

#define INTERPOSE(result, name, parameters, arguments, action, ...) \
  extern "C" result Faulty_##name parameters __asm__(#name);        \
  result Faulty_##name parameters {                                 \
    CALL_THROUGH(name, arguments, action, __VA_ARGS__);             \
  }

#define INTERPOSE_OPEN(name, parameters, arguments, folder)         \
  extern "C" int Faulty_##name parameters __asm__(#name);           \
  int Faulty_##name parameters {                                    \
    va_list rest;                                                   \
    va_start(rest, flags);                                          \
    const bool creates =                                            \
        (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; \
    const mode_t mode = creates ? va_arg(rest, mode_t) : 0;         \
    va_end(rest);                                                   \
    CALL_THROUGH(name, arguments, Opening(flags), folder, path);    \
  }
// NOLINTEND(bugprone-macro-parentheses)

using enum Action;
using Name = const char*;
using Data = const void*;

// clang-format off
INTERPOSE_OPEN(open, (Name path, int flags, ...), (path, flags, mode), AT_FDCWD)
INTERPOSE_OPEN(open64, (Name path, int flags, ...), (path, flags, mode), AT_FDCWD)
INTERPOSE_OPEN(openat, (int at, Name path, int flags, ...), (at, path, flags, mode), at)
INTERPOSE_OPEN(openat64, (int at, Name path, int flags, ...), (at, path, flags, mode), at)

INTERPOSE(ssize_t, write, (int fd, Data data, size_t n), (fd, data, n), kGrow, fd)
INTERPOSE(ssize_t, writev, (int fd, const iovec* parts, int n), (fd, parts, n), kGrow, fd)
INTERPOSE(ssize_t, pwrite, (int fd, Data data, size_t n, off_t at), (fd, data, n, at), kGrow, fd)
INTERPOSE(ssize_t, pwrite64, (int fd, Data data, size_t n, off_t at), (fd, data, n, at), kGrow, fd)
INTERPOSE(ssize_t, pwritev, (int fd, const iovec* parts, int n, off_t at), (fd, parts, n, at), kGrow, fd)
INTERPOSE(ssize_t, sendfile, (int fd, int from, off_t* at, size_t n), (fd, from, at, n), kGrow, fd)
INTERPOSE(ssize_t, copy_file_range, (int from, off_t* a, int fd, off_t* b, size_t n, unsigned flags), (from, a, fd, b, n, flags), kGrow, fd)
INTERPOSE(int, fallocate, (int fd, int mode, off_t at, off_t n), (fd, mode, at, n), kGrow, fd)
INTERPOSE(int, ftruncate, (int fd, off_t size), (fd, size), kChange, fd)
INTERPOSE(int, ftruncate64, (int fd, off_t size), (fd, size), kChange, fd)
INTERPOSE(int, fchmod, (int fd, mode_t mode), (fd, mode), kChange, fd)
INTERPOSE(int, chmod, (Name path, mode_t mode), (path, mode), kChange, AT_FDCWD, path)
INTERPOSE(int, fchmodat, (int at, Name path, mode_t mode, int flags), (at, path, mode, flags), kChange, at, path)

INTERPOSE(int, fsync, (int fd), (fd), kSync, fd)
INTERPOSE(int, fdatasync, (int fd), (fd), kSync, fd)
INTERPOSE(int, syncfs, (int fd), (fd), kSyncAll, fd)

INTERPOSE(int, mkdir, (Name path, mode_t mode), (path, mode), kGrow, AT_FDCWD, path)
INTERPOSE(int, mkdirat, (int at, Name path, mode_t mode), (at, path, mode), kGrow, at, path)
INTERPOSE(int, symlink, (Name target, Name path), (target, path), kGrow, AT_FDCWD, path)
INTERPOSE(int, symlinkat, (Name target, int at, Name path), (target, at, path), kGrow, at, path)
INTERPOSE(int, link, (Name from, Name path), (from, path), kGrow, AT_FDCWD, path)
INTERPOSE(int, linkat, (int a, Name from, int at, Name path, int flags), (a, from, at, path, flags), kGrow, at, path)

INTERPOSE(int, rename, (Name from, Name path), (from, path), kUnlink, AT_FDCWD, path)
INTERPOSE(int, renameat, (int a, Name from, int at, Name path), (a, from, at, path), kUnlink, at, path)
INTERPOSE(int, renameat2, (int a, Name from, int at, Name path, unsigned flags), (a, from, at, path, flags), (flags & RENAME_EXCHANGE) != 0 ? kChange : kUnlink, at, path)
INTERPOSE(int, unlink, (Name path), (path), kUnlink, AT_FDCWD, path)
INTERPOSE(int, unlinkat, (int at, Name path, int flags), (at, path, flags), kUnlink, at, path)
INTERPOSE(int, rmdir, (Name path), (path), kUnlink, AT_FDCWD, path)
INTERPOSE(int, remove, (Name path), (path), kUnlink, AT_FDCWD, path)
// clang-format on

}  // namespace gfxdepot::faults
