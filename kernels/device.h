// What kernel sources need from the GPU, in clang's builtins: no ROCm header or
// device library is involved. The simulated driver defines the same names for
// the CPU.

#ifndef GFXDEPOT_KERNELS_DEVICE_H_
#define GFXDEPOT_KERNELS_DEVICE_H_

#include "kernels/operands.h"

#define KERNEL               \
  extern "C" __attribute__(( \
      global, amdgpu_flat_work_group_size(kGroupSize, kGroupSize))) void
#define DEVICE static inline __attribute__((device, always_inline))
#define SHARED __attribute__((shared))

namespace gfxdepot::kernels {

DEVICE U32 PlaceInGroup() { return __builtin_amdgcn_workitem_id_x(); }

DEVICE U32 Item() {
  return __builtin_amdgcn_workgroup_id_x() * kGroupSize + PlaceInGroup();
}

DEVICE void Barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

DEVICE void AtomicAdd(U32* counter, U32 value) {
  __hip_atomic_fetch_add(counter, value, __ATOMIC_RELAXED,
                         __HIP_MEMORY_SCOPE_AGENT);
}

DEVICE void Pause() { __builtin_amdgcn_s_sleep(100); }
DEVICE void Trap() { __builtin_trap(); }

#if __has_builtin(__builtin_amdgcn_udot4)
#define HAS_DOT
DEVICE U32 DotOfBytes(U32 a, U32 b, U32 c) {
  return __builtin_amdgcn_udot4(a, b, c, false);
}
#endif

// The matrix functions give a * b + c. They fill A with `a` and B with `b`,
// which must be the same across the wave, so every product sums to `depth`
// times a * b wherever a processor keeps which element.

template <typename T, int kSize>
using Vector = T __attribute__((ext_vector_type(kSize)));

template <int kSize>
DEVICE float Mean(Vector<float, kSize> sums, int depth) {
  float total = 0;
  for (int i = 0; i < kSize; ++i) total += sums[i];
  return total * (1.0F / (kSize * depth));
}

template <int kSize>
DEVICE Vector<_Float16, kSize> Halves(float value) {
  return static_cast<_Float16>(value);
}

template <int kSize>
DEVICE Vector<short, kSize> Bfloats(float value) {
  return static_cast<short>(__builtin_bit_cast(U32, value) >> 16);
}

#if defined(__gfx1250__) || defined(__gfx1251__)
#define HAS_WMMA
DEVICE float HalfMatrices(float a, float b, float c) {
  return Mean<8>(__builtin_amdgcn_wmma_f32_16x16x32_f16(
                     false, Halves<16>(a), false, Halves<16>(b), 0,
                     Vector<float, 8>(32 * c), false, false),
                 32);
}
DEVICE float BfloatMatrices(float a, float b, float c) {
  using Row = Vector<__bf16, 16>;
  return Mean<8>(__builtin_amdgcn_wmma_f32_16x16x32_bf16(
                     false, __builtin_bit_cast(Row, Bfloats<16>(a)), false,
                     __builtin_bit_cast(Row, Bfloats<16>(b)), 0,
                     Vector<float, 8>(32 * c), false, false),
                 32);
}
#elif defined(__GFX12__)
#define HAS_WMMA
DEVICE float HalfMatrices(float a, float b, float c) {
  return Mean<8>(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(
                     Halves<8>(a), Halves<8>(b), Vector<float, 8>(16 * c)),
                 16);
}
DEVICE float BfloatMatrices(float a, float b, float c) {
  return Mean<8>(__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(
                     Bfloats<8>(a), Bfloats<8>(b), Vector<float, 8>(16 * c)),
                 16);
}
#elif defined(__GFX11__)
#define HAS_WMMA
DEVICE float HalfMatrices(float a, float b, float c) {
  return Mean<8>(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32(
                     Halves<16>(a), Halves<16>(b), Vector<float, 8>(16 * c)),
                 16);
}
DEVICE float BfloatMatrices(float a, float b, float c) {
  return Mean<8>(__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(
                     Bfloats<16>(a), Bfloats<16>(b), Vector<float, 8>(16 * c)),
                 16);
}
#elif __has_builtin(__builtin_amdgcn_mfma_f32_16x16x16f16)
#define HAS_MFMA
DEVICE float HalfMatrices(float a, float b, float c) {
  return Mean<4>(
      __builtin_amdgcn_mfma_f32_16x16x16f16(Halves<4>(a), Halves<4>(b),
                                            Vector<float, 4>(16 * c), 0, 0, 0),
      16);
}
DEVICE float BfloatMatrices(float a, float b, float c) {
#if defined(__gfx908__)
  return Mean<4>(
      __builtin_amdgcn_mfma_f32_16x16x8bf16(Bfloats<2>(a), Bfloats<2>(b),
                                            Vector<float, 4>(8 * c), 0, 0, 0),
      8);
#else
  return Mean<4>(
      __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(
          Bfloats<4>(a), Bfloats<4>(b), Vector<float, 4>(16 * c), 0, 0, 0),
      16);
#endif
}
#endif

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_DEVICE_H_
