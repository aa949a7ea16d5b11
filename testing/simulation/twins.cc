// The kernels' own sources, compiled for the CPU.

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "kernels/operands.h"
#include "testing/simulation/driver.h"

// What kernels/device.h has for GPUs.
#define KERNEL static void
#define DEVICE static inline
#define SHARED static
#define HAS_DOT
#define HAS_MFMA
#define HAS_WMMA

namespace gfxdepot::kernels {
namespace {

thread_local U32 item;
// Where there is no futex, libstdc++ 12's std::barrier hangs.
thread_local pthread_barrier_t* group_barrier;

U32 Item() { return item; }
U32 PlaceInGroup() { return item % kGroupSize; }
void Barrier() { pthread_barrier_wait(group_barrier); }
void AtomicAdd(U32* counter, U32 value) { std::atomic_ref(*counter) += value; }
void Pause() { std::this_thread::sleep_for(std::chrono::seconds(1)); }
void Trap() { __builtin_trap(); }
float HalfMatrices(float a, float b, float c) { return a * b + c; }
float BfloatMatrices(float a, float b, float c) { return a * b + c; }

U32 DotOfBytes(U32 a, U32 b, U32 c) {
  for (; a != 0; a >>= 8, b >>= 8) c += (a & 0xff) * (b & 0xff);
  return c;
}

}  // namespace
}  // namespace gfxdepot::kernels

#include "kernels/checks.hip"
#include "testing/simulation/library_binary.hip"
#include "testing/simulation/library_gemm.hip"

namespace gfxdepot::simulation {
namespace {

namespace k = kernels;

constexpr uint32_t kLostItem = 5;

struct Twin {
  // NOLINTNEXTLINE(google-explicit-constructor): the table below relies on it.
  Twin(void (*kernel)(const k::Operands*, k::U64*), bool barriers = false)
      : run([kernel](const void* arguments) {
          const auto* pointers = static_cast<const uint64_t*>(arguments);
          kernel(At<k::Operands>(pointers[0]), At<k::U64>(pointers[1]));
        }),
        has_barriers(barriers) {}

  template <typename Arguments>
  Twin(void (*kernel)(Arguments))  // NOLINT(google-explicit-constructor)
      : run([kernel](const void* arguments) {
          kernel(*static_cast<const Arguments*>(arguments));
        }) {}

  std::function<void(const void* arguments)> run;
  bool has_barriers = false;
};

// What the test library in tests/released/0.1.0.tar.xz passes to its kernel.
struct ReleasedGemmArguments {
  struct Matrix {
    void* elements;
    uint32_t row_stride;
    uint32_t column_stride;
  } a, b, c;
  uint32_t m, n, k;
  float alpha, beta;
  bool halves;
};

void ReleasedGemm(ReleasedGemmArguments in) {
  const auto typed = [&](ReleasedGemmArguments::Matrix matrix) {
    return k::Matrix{matrix.elements, matrix.row_stride, matrix.column_stride,
                     in.halves ? k::Number::kHalf : k::Number::kFloat, false};
  };
  k::Gemm({typed(in.a), typed(in.b), typed(in.c), in.m, in.n, in.k, in.alpha,
           in.beta, false, nullptr});
}

const std::map<std::string, Twin>& Twins() {
  static const auto& twins = *new std::map<std::string, Twin>{
      {"check_fp32", k::check_fp32},
      {"check_memory", k::check_memory},
      {"check_shared_memory", {k::check_shared_memory, true}},
      {"check_fp16", k::check_fp16},
      {"check_fp64", k::check_fp64},
      {"check_atomics", k::check_atomics},
      {"check_dot", k::check_dot},
      {"check_bf16", k::check_bf16},
      {"check_wmma", k::check_wmma},
      {"check_mfma", k::check_mfma},
      {"test_axpy", k::test_axpy},
      {"test_philox", k::test_philox},
      {"test_gemm_right", k::test_gemm_right},
      {"test_gemm_wrong", k::test_gemm_wrong},
      {"test_gemm_crash", k::test_gemm_crash},
      {"test_gemm_hang", k::test_gemm_hang},
      {"test_gemm", ReleasedGemm},
  };
  return twins;
}

// A thread for each place in the group, and one group after another.
void RunInStep(const Twin& twin, const Launch& launch) {
  // Shared memory is a static variable here.
  static std::mutex one_launch;
  const std::lock_guard lock(one_launch);
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, k::kGroupSize);
  std::vector<std::jthread> threads;
  threads.reserve(k::kGroupSize);
  for (uint32_t place = 0; place < k::kGroupSize; ++place) {
    threads.emplace_back([&, place] {
      k::group_barrier = &barrier;
      for (k::item = place; k::item < launch.items; k::item += k::kGroupSize) {
        twin.run(launch.arguments);
        k::Barrier();
      }
    });
  }
  threads.clear();
  pthread_barrier_destroy(&barrier);
}

}  // namespace

void RunTwin(const Launch& launch) {
  const auto found = Twins().find(launch.kernel);
  if (found == Twins().end()) return;
  const Twin& twin = found->second;
  if (twin.has_barriers) return RunInStep(twin, launch);
  for (k::item = 0; k::item < launch.items; ++k::item) {
    if (!launch.faulty || k::item != kLostItem) twin.run(launch.arguments);
  }
}

}  // namespace gfxdepot::simulation
