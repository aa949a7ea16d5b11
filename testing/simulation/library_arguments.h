// What the test library passes to its kernels.

#ifndef GFXDEPOT_TESTING_SIMULATION_LIBRARY_ARGUMENTS_H_
#define GFXDEPOT_TESTING_SIMULATION_LIBRARY_ARGUMENTS_H_

#include "kernels/operands.h"

namespace gfxdepot::kernels {

enum class Number { kFloat, kHalf, kBfloat, kDouble, kInt8, kInt32 };

struct Matrix {
  void* elements;
  U32 row_stride;
  U32 column_stride;
  Number type;
  bool conjugated;
};

struct GemmArguments {
  Matrix a;
  Matrix b;
  Matrix c;
  U32 m;
  U32 n;
  U32 k;
  float alpha;
  float beta;
  bool complex;
  // Null for none.
  const void* bias;
};

struct AxpyArguments {
  const float* x;
  float* y;
  U32 count;
  float alpha;
};

struct PhiloxArguments {
  U32* values;
  U64 seed;
  U32 count;
};

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_TESTING_SIMULATION_LIBRARY_ARGUMENTS_H_
