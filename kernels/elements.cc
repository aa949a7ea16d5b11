#include "kernels/elements.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace gfxdepot::kernels {
namespace {

static_assert(std::endian::native == std::endian::little);

uint64_t SignBit(const Element& type) {
  return uint64_t{1} << (8 * type.size - 1);
}

uint64_t BitsOf(const Element& type, int64_t number) {
  if (type.fraction_bits == 0 || number == 0) return number;
  const uint64_t magnitude = std::abs(number);
  const int power = std::bit_width(magnitude) - 1;
  const uint64_t exponent = power + type.exponent_bias;
  const uint64_t fraction = magnitude - std::bit_floor(magnitude);
  return (number < 0 ? SignBit(type) : 0) | exponent << type.fraction_bits |
         fraction << type.fraction_bits >> power;
}

// Infinities and NaNs come out as numbers so large that no check expects them.
double NumberOf(const Element& type, uint64_t bits) {
  const uint64_t rest = bits & (SignBit(type) - 1);
  if (type.fraction_bits == 0) {
    return static_cast<double>(rest) - static_cast<double>(bits - rest);
  }
  const uint64_t exponent = rest >> type.fraction_bits;
  const uint64_t one = uint64_t{1} << type.fraction_bits;
  // The power of two, as a double's bits: ldexp would need the maths library.
  const uint64_t scale =
      (std::max<uint64_t>(exponent, 1) + 1023 - type.exponent_bias) << 52;
  const double magnitude =
      static_cast<double>((rest & (one - 1)) + (exponent == 0 ? 0 : one)) /
      static_cast<double>(one) * std::bit_cast<double>(scale);
  return bits == rest ? magnitude : -magnitude;
}

}  // namespace

int Element::ExactLimit() const {
  return 1 << std::min(11,
                       fraction_bits == 0 ? 8 * size - 2 : fraction_bits + 1);
}

std::vector<char> Element::Encode(std::span<const double> numbers) const {
  std::vector<char> bytes(numbers.size() * size);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const uint64_t bits = BitsOf(*this, static_cast<int64_t>(numbers[i]));
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return bytes;
}

std::vector<double> Element::Decode(std::span<const char> bytes) const {
  std::vector<double> numbers(bytes.size() / size);
  for (size_t i = 0; i < numbers.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[i * size], size);
    numbers[i] = NumberOf(*this, bits);
  }
  return numbers;
}

}  // namespace gfxdepot::kernels
