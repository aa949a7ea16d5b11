// What the test library passes to its kernels.

#ifndef GFXDEPOT_TESTING_SIMULATION_LIBRARY_ARGUMENTS_H_
#define GFXDEPOT_TESTING_SIMULATION_LIBRARY_ARGUMENTS_H_

#include "kernels/operands.h"

namespace gfxdepot::kernels {

struct Matrix {
  void* elements;
  U32 row_stride;
  U32 column_stride;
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
  bool halves;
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
