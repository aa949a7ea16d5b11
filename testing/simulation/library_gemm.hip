// The test library's kernels that live in files, as Tensile's do. The index
// beside them names the one that is used.

#include "testing/simulation/library_arguments.h"

namespace gfxdepot::kernels {

DEVICE float Element(Matrix matrix, bool halves, U32 row, U32 column) {
  const U32 at = row * matrix.row_stride + column * matrix.column_stride;
  return halves ? static_cast<_Float16*>(matrix.elements)[at]
                : static_cast<float*>(matrix.elements)[at];
}

DEVICE void Gemm(GemmArguments in) {
  if (Item() >= in.m * in.n) return;
  const U32 row = Item() % in.m;
  const U32 column = Item() / in.m;
  float sum = 0;
  for (U32 i = 0; i < in.k; ++i) {
    sum +=
        Element(in.a, in.halves, row, i) * Element(in.b, in.halves, i, column);
  }
  sum = in.alpha * sum + in.beta * Element(in.c, in.halves, row, column);
  const U32 at = row + column * in.c.column_stride;
  if (in.halves) {
    static_cast<_Float16*>(in.c.elements)[at] = sum;
  } else {
    static_cast<float*>(in.c.elements)[at] = sum;
  }
}

KERNEL test_gemm(GemmArguments in) { Gemm(in); }

// Right on whole tiles, and drops the ragged end of a sum.
KERNEL test_gemm_wrong(GemmArguments in) {
  in.k -= in.k % 8;
  Gemm(in);
}

KERNEL test_gemm_crash(GemmArguments /*in*/) { Trap(); }

KERNEL test_gemm_hang(GemmArguments /*in*/) {
  while (true) Pause();
}

}  // namespace gfxdepot::kernels
