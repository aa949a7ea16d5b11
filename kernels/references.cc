#include "kernels/references.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <sstream>

namespace gfxdepot::kernels {
namespace {

constexpr double kTolerance = 0.25;

U64 FloatBits(int value) {
  return std::bit_cast<U32>(static_cast<float>(value));
}

// Exact up to 2048. A cast would call a routine of mingw's libgcc, which
// returns its result where Clang does not look.
U64 HalfBits(int value) {
  // The exponents' biases are 127 and 15, and the fractions have 23 bits
  // and 10.
  const U64 size = FloatBits(std::abs(value));
  if (size == 0) return 0;
  return (value < 0 ? 0x8000 : 0) | ((size >> 13) - ((127 - 15) << 10));
}

U64 DoubleBits(int64_t value) {
  return std::bit_cast<U64>(static_cast<double>(value));
}

void PrepareFp32(Trial& trial, Random& random) {
  for (U32 i = 0; i < kItemCount; ++i) {
    const int a = Between(random, -4000, 4000);
    const int b = Between(random, 1, 4000);
    const int c = Between(random, 1, 700'000);
    trial.operands[i] = {FloatBits(a), FloatBits(b), FloatBits(c)};
    trial.expected[i] = FloatBits(a * b + c);
  }
}

void PrepareMemory(Trial& trial, Random& /*random*/) {
  for (U32 i = 0; i < kItemCount; ++i) {
    const Operands& own = trial.operands[i];
    trial.expected[i] = trial.operands[own.a % kItemCount].b ^ own.c;
  }
}

void PrepareSharedMemory(Trial& trial, Random& /*random*/) {
  for (U32 i = 0; i < kItemCount; ++i) {
    trial.expected[i] = trial.operands[i ^ (kGroupSize - 1)].a;
  }
}

void PrepareFp16(Trial& trial, Random& random) {
  for (U32 i = 0; i < kItemCount; ++i) {
    const int a = Between(random, -45, 45);
    const int b = Between(random, 1, 45);
    trial.operands[i] = {HalfBits(a), HalfBits(b), 0};
    trial.expected[i] = HalfBits(a * b);
  }
}

void PrepareFp64(Trial& trial, Random& random) {
  constexpr int kLimit = 1 << 26;
  for (U32 i = 0; i < kItemCount; ++i) {
    const int64_t a = Between(random, -kLimit, kLimit);
    const int64_t b = Between(random, 1, kLimit);
    const int64_t c = Between(random, 1, kLimit);
    trial.operands[i] = {DoubleBits(a), DoubleBits(b), DoubleBits(c)};
    trial.expected[i] = DoubleBits(a * b + c);
  }
}

void PrepareAtomics(Trial& trial, Random& /*random*/) {
  for (U32 i = 0; i < kItemCount; ++i) {
    U64& counter = trial.expected[i % kCounterCount];
    counter =
        (counter >> 32 << 32) | static_cast<U32>(counter + trial.operands[i].a);
  }
}

void PrepareDot(Trial& trial, Random& /*random*/) {
  for (U32 i = 0; i < kItemCount; ++i) {
    auto& [a, b, c] = trial.operands[i];
    c &= 0xffffff;
    trial.expected[i] = c;
    for (int shift = 0; shift < 32; shift += 8) {
      trial.expected[i] += (a >> shift & 0xff) * (b >> shift & 0xff);
    }
  }
}

void PrepareMatrices(Trial& trial, Random& random) {
  for (U32 first = 0; first < kItemCount; first += kGroupSize) {
    const int a = Between(random, 1, 31);
    const int b = Between(random, 1, 31);
    for (U32 i = first; i < first + kGroupSize; ++i) {
      const int c = Between(random, 1, 1000);
      trial.operands[i] = {FloatBits(a), FloatBits(b), FloatBits(c)};
      trial.expected[i] = FloatBits(a * b + c);
    }
  }
}

std::vector<double> AsFloats(std::span<const U64> words) {
  std::vector<double> values;
  for (const U64 word : words) {
    values.push_back(std::bit_cast<float>(static_cast<U32>(word)));
  }
  return values;
}

template <typename T, typename Agree>
std::optional<std::string> Compare(std::span<const T> expected,
                                   std::span<const T> results, Agree agree) {
  size_t wrong = 0;
  size_t first = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!agree(expected[i], results[i]) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return std::nullopt;
  std::ostringstream text;
  text.precision(10);
  text << wrong << " of " << expected.size()
       << " values differ from the CPU's; number " << first << " is "
       << std::hex << std::showbase << results[first] << ", not "
       << expected[first];
  return text.str();
}

}  // namespace

std::span<const Capability> Capabilities() {
  static const std::array<Capability, 10> all = {{
      {"fp32", true, PrepareFp32},
      {"memory", true, PrepareMemory},
      {"shared_memory", true, PrepareSharedMemory},
      {"fp16", false, PrepareFp16},
      {"fp64", false, PrepareFp64},
      {"atomics", false, PrepareAtomics},
      {"dot", false, PrepareDot},
      {"bf16", false, PrepareMatrices, true},
      {"wmma", false, PrepareMatrices, true},
      {"mfma", false, PrepareMatrices, true},
  }};
  return all;
}

Trial DrawTrial(const Capability& capability, Random& random) {
  Trial trial;
  for (U32 i = 0; i < kItemCount; ++i) {
    trial.operands.push_back({random(), random(), random()});
    trial.before.push_back(random());
  }
  trial.expected = trial.before;
  capability.prepare(trial, random);
  return trial;
}

std::optional<std::string> Mismatch(const Capability& capability,
                                    const Trial& trial,
                                    std::span<const U64> results) {
  return capability.approximate
             ? Mismatch(AsFloats(trial.expected), AsFloats(results))
             : Compare<U64>(trial.expected, results, std::equal_to());
}

std::optional<std::string> Mismatch(std::span<const double> expected,
                                    std::span<const double> results) {
  return Compare(expected, results, [](double a, double b) {
    return std::abs(a - b) <= kTolerance;
  });
}

}  // namespace gfxdepot::kernels
