// What today's headers refer to, and glibc 2.28 lacks. See tools/portable.sh.

#include <csignal>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the
// names are glibc's.
extern "C" {

extern const char* const sys_sigabbrev[];

// It only lets shared_ptr do without atomic operations.
char __libc_single_threaded = 0;

const char* sigabbrev_np(int number) noexcept {
  return number > 0 && number <= SIGSYS ? sys_sigabbrev[number] : nullptr;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
