// The number types that libraries multiply, as far as whole numbers go.

#ifndef GFXDEPOT_KERNELS_ELEMENTS_H_
#define GFXDEPOT_KERNELS_ELEMENTS_H_

#include <span>
#include <vector>

#include "kernels/abi.h"

namespace gfxdepot::kernels {

struct Element {
  // It holds every whole number up to this one, which is at most 2048.
  int ExactLimit() const;

  // For whole numbers within that limit. A complex number is two of them.
  std::vector<char> Encode(std::span<const double> numbers) const;
  std::vector<double> Decode(std::span<const char> bytes) const;

  // In the names of Tensile's files.
  const char* letters;
  // In rocBLAS and in hipBLASLt; -1 where it has none.
  int rocblas_type;
  int lt_type;
  // The bytes of one number, and its fields. An integer has none.
  int size;
  int fraction_bits = 0;
  int exponent_bias = 0;
  bool complex = false;
};

inline constexpr Element kFp16 = {"H", abi::kRocblasHalf, abi::kLtHalf, 2, 10,
                                  15};
inline constexpr Element kBf16 = {
    "B", abi::kRocblasBfloat, abi::kLtBfloat, 2, 7, 127};
inline constexpr Element kFp32 = {"S", abi::kRocblasFloat, abi::kLtFloat, 4, 23,
                                  127};
inline constexpr Element kFp64 = {"D", -1, abi::kLtDouble, 8, 52, 1023};
inline constexpr Element kComplex32 = {"C", -1, -1, 4, 23, 127, true};
inline constexpr Element kComplex64 = {"Z", -1, -1, 8, 52, 1023, true};
inline constexpr Element kInt8 = {"I8", abi::kRocblasInt8, abi::kLtInt8, 1};
inline constexpr Element kInt32 = {"I", abi::kRocblasInt32, abi::kLtInt32, 4};
inline constexpr Element kFp8 = {"F8", -1, abi::kLtFp8, 1, 3, 7};
inline constexpr Element kBf8 = {"B8", -1, abi::kLtBf8, 1, 2, 15};
// The same two, as gfx942 has them.
inline constexpr Element kFp8Fnuz = {"F8", -1, abi::kLtFp8Fnuz, 1, 3, 8};
inline constexpr Element kBf8Fnuz = {"B8", -1, abi::kLtBf8Fnuz, 1, 2, 16};

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_ELEMENTS_H_
