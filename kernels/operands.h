// What every check kernel takes. Compiled for GPUs too, so it includes nothing.

#ifndef GFXDEPOT_KERNELS_OPERANDS_H_
#define GFXDEPOT_KERNELS_OPERANDS_H_

namespace gfxdepot::kernels {

using U16 = __UINT16_TYPE__;
using U32 = __UINT32_TYPE__;
using U64 = __UINT64_TYPE__;

// More than one wave on every processor, so that a barrier has work to do.
inline constexpr U32 kGroupSize = 128;
inline constexpr U32 kItemCount = 8 * kGroupSize;
// The results that the atomics kernel adds to.
inline constexpr U32 kCounterCount = 16;

// One work-item's input, as bits. A narrower type takes the low ones.
struct Operands {
  U64 a;
  U64 b;
  U64 c;
};

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_OPERANDS_H_
