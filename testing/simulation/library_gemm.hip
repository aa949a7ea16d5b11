// The test library's kernels that live in files, as Tensile's do. The index
// beside them names the one that is used.

#include "testing/simulation/library_arguments.h"

namespace gfxdepot::kernels {

DEVICE float Get(const void* numbers, Number type, U32 at) {
  switch (type) {
    case Number::kHalf:
      return static_cast<const _Float16*>(numbers)[at];
    case Number::kBfloat:
      return __builtin_bit_cast(
          float, U32{static_cast<const U16*>(numbers)[at]} << 16);
    case Number::kDouble:
      return static_cast<const double*>(numbers)[at];
    case Number::kInt8:
      return static_cast<const signed char*>(numbers)[at];
    case Number::kInt32:
      return static_cast<const int*>(numbers)[at];
    default:
      return static_cast<const float*>(numbers)[at];
  }
}

DEVICE void Put(void* numbers, Number type, U32 at, float value) {
  switch (type) {
    case Number::kHalf:
      static_cast<_Float16*>(numbers)[at] = value;
      break;
    case Number::kBfloat:
      static_cast<U16*>(numbers)[at] = __builtin_bit_cast(U32, value) >> 16;
      break;
    case Number::kDouble:
      static_cast<double*>(numbers)[at] = value;
      break;
    case Number::kInt32:
      static_cast<int*>(numbers)[at] = value;
      break;
    default:
      static_cast<float*>(numbers)[at] = value;
  }
}

struct Complex {
  float real;
  float imaginary;
};

DEVICE Complex Element(Matrix matrix, bool complex, U32 row, U32 column) {
  const U32 at = row * matrix.row_stride + column * matrix.column_stride;
  if (!complex) return {Get(matrix.elements, matrix.type, at), 0};
  const float imaginary = Get(matrix.elements, matrix.type, 2 * at + 1);
  return {Get(matrix.elements, matrix.type, 2 * at),
          matrix.conjugated ? -imaginary : imaginary};
}

DEVICE void Gemm(GemmArguments in) {
  if (Item() >= in.m * in.n) return;
  const U32 row = Item() % in.m;
  const U32 column = Item() / in.m;
  Complex sum = {0, 0};
  for (U32 i = 0; i < in.k; ++i) {
    const Complex a = Element(in.a, in.complex, row, i);
    const Complex b = Element(in.b, in.complex, i, column);
    sum.real += a.real * b.real - a.imaginary * b.imaginary;
    sum.imaginary += a.real * b.imaginary + a.imaginary * b.real;
  }
  const Complex c = Element(in.c, in.complex, row, column);
  const float bias = in.bias != nullptr ? Get(in.bias, in.c.type, row) : 0;
  const U32 at = (row + column * in.c.column_stride) * (in.complex ? 2 : 1);
  Put(in.c.elements, in.c.type, at,
      in.alpha * sum.real + in.beta * c.real + bias);
  if (in.complex) {
    Put(in.c.elements, in.c.type, at + 1,
        in.alpha * sum.imaginary + in.beta * c.imaginary);
  }
}

KERNEL test_gemm_right(GemmArguments in) { Gemm(in); }

// Right on whole tiles, and drops the ragged end of a sum.
KERNEL test_gemm_wrong(GemmArguments in) {
  in.k -= in.k % 32;
  Gemm(in);
}

KERNEL test_gemm_crash(GemmArguments /*in*/) { Trap(); }

KERNEL test_gemm_hang(GemmArguments /*in*/) {
  while (true) Pause();
}

}  // namespace gfxdepot::kernels
