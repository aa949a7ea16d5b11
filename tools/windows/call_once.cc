// What std::call_once needs of libstdc++, in the system's own thread-local
// storage. Debian's build has it in emulated storage, which is freed before the
// destructors of a thread's variables run, so no code here is built for that.

#include <mutex>

// NOLINTBEGIN: libstdc++'s names.
namespace std {
__thread void* __once_callable;
__thread void (*__once_call)();
extern "C" void __once_proxy() { __once_call(); }
}  // namespace std
// NOLINTEND
