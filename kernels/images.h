// checks.hip, compiled for every processor from gfx803 that clang knows.

#ifndef GFXDEPOT_KERNELS_IMAGES_H_
#define GFXDEPOT_KERNELS_IMAGES_H_

#include <span>
#include <string_view>

namespace gfxdepot::kernels {

struct Image {
  std::string_view processor;
  // It loads under any setting of xnack and sramecc.
  std::string_view code_object;
};

std::span<const Image> Images();

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_IMAGES_H_
