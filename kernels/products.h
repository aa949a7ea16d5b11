// Matrix products whose results are exact in their type, in whatever order a
// kernel adds them up.

#ifndef GFXDEPOT_KERNELS_PRODUCTS_H_
#define GFXDEPOT_KERNELS_PRODUCTS_H_

#include <string>
#include <vector>

#include "kernels/elements.h"
#include "kernels/references.h"

namespace gfxdepot::kernels {

// The kernels for one combination of types.
struct Family {
  // Of its check: "sgemm", "gemm_ex bf16".
  std::string name;
  // Whether a failure keeps a library out.
  bool gates;
  Element a;
  Element b;
  Element c;
  // Of the sums, and of alpha and beta.
  Element sum;
};

struct Shape {
  // "NT 33x17x9".
  std::string Name() const;

  int operation_a() const;
  int operation_b() const;
  int rows_a() const { return form[0] == 'N' ? m : k; }
  int rows_b() const { return form[1] == 'N' ? k : n; }

  int m;
  int n;
  int k;
  // Whether a number is added to each row of the result.
  bool biased = false;
  // For A and for B: N as it is, T transposed, C conjugated too.
  std::string form = "NN";
};

// Every transposition that the family has kernels of its own for.
std::vector<std::string> FormsOf(const Family& family);

inline constexpr int kAlpha = 2;
inline constexpr int kBeta = -1;

// C = alpha * A * B + beta * C + bias, stored by columns. No partial sum passes
// the exact limit of C's type.
struct Product {
  std::vector<double> a;
  std::vector<double> b;
  std::vector<double> c;
  // Zeros, unless the shape is biased.
  std::vector<double> bias;
  std::vector<double> expected;
};

Product DrawProduct(const Family& family, const Shape& shape, Random& random);

// From -`limit` to `limit`.
std::vector<double> WholeNumbers(Random& random, int count, int limit);

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_PRODUCTS_H_
