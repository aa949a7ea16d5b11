// The test library's kernels that live in its fat binary.

#include "kernels/philox.h"
#include "testing/simulation/library_arguments.h"

namespace gfxdepot::kernels {

KERNEL test_axpy(AxpyArguments in) {
  if (Item() < in.count) in.y[Item()] += in.alpha * in.x[Item()];
}

KERNEL test_philox(PhiloxArguments in) {
  if (Item() < in.count) in.values[Item()] = Philox(in.seed, Item());
}

}  // namespace gfxdepot::kernels
