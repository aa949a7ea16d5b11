// The kernels in checks.hip: their code, their inputs, and what the CPU makes
// of those.

#ifndef GFXDEPOT_KERNELS_REFERENCES_H_
#define GFXDEPOT_KERNELS_REFERENCES_H_

#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/operands.h"

namespace gfxdepot::kernels {

struct Image {
  std::string_view processor;
  // It loads under any setting of xnack and sramecc.
  std::string_view code_object;
};

// checks.hip, compiled for every processor from gfx803 that clang knows.
std::span<const Image> Images();

using Random = std::mt19937_64;

// From `low` to `high`, both included.
inline int Between(Random& random, int low, int high) {
  return std::uniform_int_distribution(low, high)(random);
}

// One launch. All is drawn afresh, the results' first content too, so neither
// a GPU that does nothing nor the remains of an earlier run can match.
struct Trial {
  std::vector<Operands> operands;
  std::vector<U64> before;
  std::vector<U64> expected;
};

struct Capability {
  // Its kernel is "check_NAME".
  std::string name;
  // Whether a failure keeps a library out.
  bool essential;
  // Replaces random operands with ones for which the result is exact, and
  // fills in that result.
  void (*prepare)(Trial& trial, Random& random);
  // Matrix units need not round as IEEE 754 does, so their results, whole
  // numbers as floats, are only held to the nearest whole number.
  bool approximate = false;
};

std::span<const Capability> Capabilities();

Trial DrawTrial(const Capability& capability, Random& random);

// How `results` differ from what was expected, if they do.
std::optional<std::string> Mismatch(const Capability& capability,
                                    const Trial& trial,
                                    std::span<const U64> results);

// The same for whole numbers that a library computed in floating point.
std::optional<std::string> Mismatch(std::span<const double> expected,
                                    std::span<const double> results);

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_REFERENCES_H_
