// Philox4x32-10 (Salmon and others, "Parallel random numbers: as easy as 1, 2,
// 3", 2011), numbered as rocRAND's generator numbers it.

#ifndef GFXDEPOT_KERNELS_PHILOX_H_
#define GFXDEPOT_KERNELS_PHILOX_H_

#include "kernels/operands.h"

namespace gfxdepot::kernels {

// Value number `index` of the stream for `seed`.
constexpr U32 Philox(U64 seed, U32 index) {
  U32 words[4] = {index / 4, 0, 0, 0};
  U32 low_key = static_cast<U32>(seed);
  U32 high_key = static_cast<U32>(seed >> 32);
  for (int round = 0; round < 10; ++round) {
    const U64 first = U64{0xd2511f53} * words[0];
    const U64 second = U64{0xcd9e8d57} * words[2];
    words[0] = static_cast<U32>(second >> 32) ^ words[1] ^ low_key;
    words[1] = static_cast<U32>(second);
    words[2] = static_cast<U32>(first >> 32) ^ words[3] ^ high_key;
    words[3] = static_cast<U32>(first);
    low_key += 0x9e3779b9;
    high_key += 0xbb67ae85;
  }
  return words[index % 4];
}

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_PHILOX_H_
