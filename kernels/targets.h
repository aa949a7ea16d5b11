// Target ids as HIP spells them: "gfx90a:sramecc+:xnack-".

#ifndef GFXDEPOT_KERNELS_TARGETS_H_
#define GFXDEPOT_KERNELS_TARGETS_H_

#include <string_view>

namespace gfxdepot::kernels {

// Without the features. HIP may call a gfx1250 "gfx1250-strict", which is the
// same GPU to the driver, and so to the plan.
constexpr std::string_view ProcessorOf(std::string_view target) {
  return target.substr(0, target.find_first_of(":-"));
}

// Whether the device is in every mode that the code asks for.
constexpr bool FeaturesSuit(std::string_view code, std::string_view device) {
  for (size_t start = code.find(':'); start != std::string_view::npos;) {
    const size_t end = code.find(':', start + 1);
    if (device.find(code.substr(start, end - start)) ==
        std::string_view::npos) {
      return false;
    }
    start = end;
  }
  return true;
}

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_TARGETS_H_
