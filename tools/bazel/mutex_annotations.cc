// Tells ThreadSanitizer what absl::Mutex orders, since Debian's Abseil is not
// instrumented. The linker's --wrap sends our calls here.

#include "absl/cleanup/cleanup.h"
#include "absl/synchronization/mutex.h"

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
extern "C" {
void __tsan_acquire(void* address);
void __tsan_release(void* address);
void AnnotateIgnoreReadsBegin(const char* file, int line);
void AnnotateIgnoreReadsEnd(const char* file, int line);
}

// Meanwhile Abseil may evaluate any waiter's condition, under the mutex.
#define WRAP(result, symbol, parameters, arguments, held_before, held_after) \
  extern "C" result __real_##symbol parameters;                              \
  extern "C" result __wrap_##symbol parameters {                             \
    if (held_before) __tsan_release(mutex);                                  \
    AnnotateIgnoreReadsBegin(__FILE__, __LINE__);                            \
    const absl::Cleanup at_return = [&] {                                    \
      AnnotateIgnoreReadsEnd(__FILE__, __LINE__);                            \
      if (held_after) __tsan_acquire(mutex);                                 \
    };                                                                       \
    return __real_##symbol arguments;                                        \
  }

using absl::Condition;
using absl::CondVar;
using absl::Mutex;

// clang-format off
WRAP(void, _ZN4absl7debian35Mutex4LockEv, (Mutex* mutex), (mutex), false, true)
WRAP(void, _ZN4absl7debian35Mutex6UnlockEv, (Mutex* mutex), (mutex), true, false)
WRAP(void, _ZN4absl7debian35Mutex8LockWhenERKNS0_9ConditionE, (Mutex* mutex, const Condition& until), (mutex, until), false, true)
WRAP(void, _ZN4absl7debian35Mutex5AwaitERKNS0_9ConditionE, (Mutex* mutex, const Condition& until), (mutex, until), true, true)
WRAP(bool, _ZN4absl7debian35Mutex16AwaitWithTimeoutERKNS0_9ConditionENS0_8DurationE, (Mutex* mutex, const Condition& until, absl::Duration limit), (mutex, until, limit), true, true)
WRAP(void, _ZN4absl7debian37CondVar4WaitEPNS0_5MutexE, (CondVar* signal, Mutex* mutex), (signal, mutex), true, true)
WRAP(bool, _ZN4absl7debian37CondVar16WaitWithDeadlineEPNS0_5MutexENS0_4TimeE, (CondVar* signal, Mutex* mutex, absl::Time limit), (signal, mutex, limit), true, true)

// A ReleasableMutexLock holds nothing but its mutex's address.
extern "C" void __real__ZN4absl7debian319ReleasableMutexLock7ReleaseEv(Mutex** lock);
extern "C" void __wrap__ZN4absl7debian319ReleasableMutexLock7ReleaseEv(Mutex** lock) {
  __tsan_release(*lock);
  __real__ZN4absl7debian319ReleasableMutexLock7ReleaseEv(lock);
}
// clang-format on
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
